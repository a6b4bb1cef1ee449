#pragma once

#include "fabric/ston/cost_model.hpp"

namespace rocelab::fabric {

/// The number of GPUs that a job takes in one supernode, before the actual GPUs are chosen.
struct Quota {
  Supernode supernode = 0;
  std::uint32_t gpus = 0;

  auto operator<=>(const Quota&) const = default;
};

/// A circuit, in one direction of travel.
struct Hop {
  Supernode from = 0;
  Ocs ocs = 0;
  Supernode to = 0;
};

/// The extra cost of relaying through a supernode's torus, as a fraction of a direct circuit's
/// cost.
inline constexpr double relay_penalty = 0.2;

/// The circuits that have been tentatively given to a new job, with their loads and the price of
/// each further port. It does not modify the cluster.
class CircuitAllocation {
 public:
  /// `model` must outlive this object.
  CircuitAllocation(const CostModel& model, std::span<const Quota> quotas);

  /// The circuits that the job has been given.
  const Wiring& taken() const { return taken_; }
  /// Whether the port works, and neither a running job nor this one uses it.
  bool is_spare(Supernode supernode, Ocs ocs) const {
    return (nodes_[supernode].spare >> ocs & 1) != 0;
  }
  /// The number of spare ports that the job has taken in a supernode.
  std::uint32_t ports_at(Supernode supernode) const { return nodes_[supernode].ports; }
  /// The cost to future jobs if the job took one more port there.
  double price_at(Supernode supernode) const { return nodes_[supernode].price; }
  double load_on(const Hop& hop) const { return loads_[wiring_.port(hop.from, hop.ocs)]; }
  /// The cost to future jobs of all the GPUs and ports that the job has taken.
  double opportunity_cost() const;
  /// The work done so far, in steps of a few nanoseconds. Each operation adds a constant for its
  /// rough cost, so unlike a clock the count is reproducible.
  std::uint64_t effort() const { return effort_; }

  /// Gives the job this circuit, and creates the circuit if it does not exist yet.
  void take(const Hop& hop);
  void add_load(const Hop& hop, double load);

  /// The cheapest path for an additional `load`, over existing circuits and those that spare ports
  /// could form. Its hops are listed from `to` back to `from`. Empty if no path costs less than
  /// `budget`, which may be infinite.
  std::vector<Hop> cheapest_path(Supernode from, Supernode to, double load, double budget);

 private:
  /// One supernode: the job's GPUs in it, the values of `is_spare`, `ports_at` and `price_at`, and
  /// its state in the path search.
  struct NodeState {
    std::uint32_t gpus = 0;
    PortSet spare = 0;
    std::uint32_t ports = 0;
    double price = 0;
    /// The number of the latest search that reached the node. It set `distance` and `via`.
    std::uint32_t search = 0;
    double distance = 0;
    Hop via;
  };

  void reprice(Supernode supernode);
  Ocs choose_switch(PortSet common_ports) const;
  double cost_of_sharing(Supernode supernode, Ocs ocs, double load) const;
  double min_last_hop_cost(Supernode supernode, double load) const;
  PortSet spare_onward(Supernode at, Supernode start) const;
  bool search(Supernode from, Supernode to, double load, double budget,
              std::span<const Supernode> relays);

  const CostModel& model_;
  /// The pinned circuits, which running jobs use, together with those in `taken_`.
  Wiring wiring_;
  Wiring taken_;
  /// For each port, the load on its circuit from running jobs and from this one.
  std::vector<double> loads_;
  std::vector<NodeState> nodes_;
  /// The supernodes that began with a spare port. The first `own_relay_count_` are the job's own,
  /// and the others follow from cheapest to most expensive.
  std::vector<Supernode> relays_;
  std::size_t own_relay_count_ = 0;
  /// For each OCS, how many of the job's supernodes have a spare port on it.
  std::vector<std::uint64_t> contenders_;
  /// The search's queue. Distances are negated, so that the nearest supernode is on top.
  std::vector<std::pair<double, Supernode>> heap_;
  /// How many of the taken circuits running jobs also use.
  std::uint32_t shared_circuits_ = 0;
  std::uint32_t search_number_ = 0;
  std::uint64_t effort_;
};

}  // namespace rocelab::fabric
