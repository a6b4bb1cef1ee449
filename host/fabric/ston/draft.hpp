#pragma once

#include "fabric/ston/prospects.hpp"

namespace rocelab::fabric {

/// How many GPUs a job takes of one supernode.
struct Share {
  Supernode supernode = 0;
  std::uint32_t gpus = 0;

  auto operator<=>(const Share&) const = default;
};

/// A circuit, by the end at which it is entered.
struct Hop {
  Supernode from = 0;
  Ocs ocs = 0;
  Supernode to = 0;
};

/// What a relay's torus adds to the cost of a way's own load.
inline constexpr double relay_toll = 0.2;

/// The circuits that a job has been given so far, with their loads, and the prices of more.
class Draft {
 public:
  /// `prospects` must outlive it.
  Draft(const Prospects& prospects, std::span<const Share> shares);

  const Wiring& taken() const { return taken_; }
  bool is_spare(Supernode supernode, Ocs ocs) const {
    return (nodes_[supernode].spare >> ocs & 1) != 0;
  }
  /// How many ports the job has taken there, and what one more would cost.
  std::uint32_t ports_at(Supernode supernode) const { return nodes_[supernode].ports; }
  double price_at(Supernode supernode) const { return nodes_[supernode].price; }
  double load_on(const Hop& hop) const { return loads_[wiring_.port(hop.from, hop.ocs)]; }
  /// What later jobs lose by all that it has taken.
  double loss() const;
  /// Counts the steps of its work, which are a few nanoseconds each.
  std::uint64_t effort() const { return effort_; }

  /// Makes the circuit, unless it is there.
  void take(const Hop& hop);
  void add_load(const Hop& hop, double load);

  /// The cheapest way for one more load, over the circuits that are there and those that could be
  /// made. Empty if none costs less than `budget`, which may be infinite.
  std::vector<Hop> cheapest_way(Supernode from, Supernode to, double load, double budget);

 private:
  struct Node {
    std::uint32_t gpus = 0;
    PortSet spare = 0;
    std::uint32_t ports = 0;
    double price = 0;
    /// Of the latest search that came to it.
    std::uint32_t search = 0;
    double distance = 0;
    Hop by;
  };

  void reprice(Supernode supernode);
  Ocs choose_switch(PortSet common) const;
  double cost_of_joining(Supernode supernode, Ocs ocs, double load) const;
  double entry_to(Supernode supernode, double load) const;
  PortSet spare_onward(Supernode at, Supernode start) const;
  bool search(Supernode from, Supernode to, double load, double budget,
              std::span<const Supernode> relays);

  const Prospects& prospects_;
  /// The pinned circuits too.
  Wiring wiring_;
  Wiring taken_;
  std::vector<double> loads_;
  std::vector<Node> nodes_;
  /// The supernodes that had a spare port: the job's own, and then the cheapest first.
  std::vector<Supernode> relays_;
  std::size_t own_relays_ = 0;
  /// For each OCS, how many shares have their port on it spare.
  std::vector<std::uint64_t> takers_;
  std::vector<std::pair<double, Supernode>> open_;
  std::uint32_t rented_ = 0;
  std::uint32_t searches_ = 0;
  std::uint64_t effort_;
};

}  // namespace rocelab::fabric
