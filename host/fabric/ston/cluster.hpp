#pragma once

#include <boost/container/small_vector.hpp>

#include "fabric/ston/policy.hpp"
#include "fabric/ston/wiring.hpp"

namespace rocelab::fabric {

/// The part of a job that lies in one supernode. `gpus` is in ascending order.
struct Piece {
  Supernode supernode = 0;
  std::vector<Gpu> gpus;

  std::uint32_t size() const { return static_cast<std::uint32_t>(gpus.size()); }
};

/// A job's pieces, in ascending order of supernode.
using Placement = std::vector<Piece>;

std::vector<Supernode> supernodes_of(const Placement& placement);
std::uint32_t size_of(const Placement& placement);
/// Groups GPUs by supernode. `gpus` must be in ascending order.
Placement placement_of(std::span<const Gpu> gpus, const Hardware& hardware);

/// A route between two supernodes, as the OCS of each circuit in turn. It is stored inline because
/// a wide job has tens of thousands of routes, and freeing them from the heap takes milliseconds.
using Route = boost::container::small_vector<std::uint8_t, 8>;

/// The routes from one piece of a job to another, and the rule that assigns flows to them.
struct RouteGroup {
  enum class Assignment : std::uint8_t { round_robin, by_source, by_destination };

  /// Indices into the job's Placement.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  /// Every route carries at least one flow.
  std::vector<Route> routes;
  Assignment assignment = Assignment::round_robin;
  /// For `by_source` or `by_destination`, the index of the route that each GPU at that end uses.
  std::vector<std::uint8_t> choices;

  /// The index of a flow's route. `source` and `destination` are indices within their pieces, and
  /// `destinations` is the size of the receiving piece.
  std::size_t route_of(std::size_t source, std::size_t destination,
                       std::size_t destinations) const {
    if (assignment == Assignment::round_robin)
      return (source * destinations + destination) % routes.size();
    return choices[assignment == Assignment::by_source ? source : destination];
  }
  /// The number of flows on each route.
  std::vector<std::uint32_t> flows_by_route(const Placement& placement) const;
};

struct Job {
  Placement placement;
  /// One group for each ordered pair of pieces. Empty while a failure has the job partitioned.
  std::vector<RouteGroup> route_groups;
};

/// A full-duplex connection between two supernodes through one OCS.
struct Circuit {
  /// A unique identifier, which is never reused.
  std::uint64_t number = 0;
  Ocs ocs = 0;
  /// The two ends, with a < b.
  Supernode a = 0;
  Supernode b = 0;
};

/// The state of a STON cluster: its hardware, its circuits and its running jobs.
class Cluster {
 public:
  /// Starts with no circuits; `new_cluster` adds the initial ones.
  Cluster(Hardware hardware, const Policy& policy);

  const Hardware& hardware() const { return hardware_; }
  const Policy& policy() const { return policy_; }
  const Wiring& wiring() const { return wiring_; }
  const std::map<std::string, Job>& jobs() const { return jobs_; }

  /// The supernode's GPUs that are working and not allocated to a job.
  std::vector<Gpu> free_gpus(Supernode supernode) const;
  /// The number of free GPUs in one supernode, and in the whole cluster.
  std::uint32_t free_in(Supernode supernode) const { return free_[supernode]; }
  std::uint32_t free() const;
  /// The supernodes that have a free GPU, from the most free GPUs to the fewest.
  std::vector<Supernode> emptiest_first() const;
  /// Whether no job has a GPU in the supernode.
  bool is_empty(Supernode supernode) const { return busy_counts_[supernode] == 0; }
  /// Whether the port's circuit is on a running job's route.
  bool is_used(Supernode supernode, Ocs ocs) const {
    return route_counts_[wiring_.port(supernode, ocs)] > 0;
  }
  /// The traffic out of a port when every job runs one AlltoAll, as a multiple of what one GPU
  /// sends.
  double load_on(Supernode supernode, Ocs ocs) const;

  std::vector<Circuit> circuits() const;
  /// The circuits that a job's routes use, sorted by number.
  std::vector<Circuit> circuits_of(const Job& job) const;

  /// The circuits that a change of wiring disconnects, and those that it connects.
  struct Rewiring {
    std::vector<Circuit> broken;
    std::vector<Circuit> made;
  };
  /// Changes the circuits to match `wiring`. Throws std::logic_error if that would cut one in use.
  Rewiring rewire(const Wiring& wiring);
  void add(const std::string& id, Job job);
  Job remove(const std::string& id);
  /// The caller must first remove the jobs and routes that use any newly failed part.
  void replace_hardware(Hardware hardware);

  /// Adds a circuit with its existing number, as when loading a saved state.
  void restore(const Circuit& circuit);
  /// The number that the next new circuit gets.
  std::uint64_t next_circuit = 0;
  /// A decaying maximum of the number of busy GPUs, from which the policy `best` predicts future
  /// load. It starts at the cluster's size. Each departure lowers it, by more the emptier the
  /// cluster is.
  double recent_peak = 0;

 private:
  /// Calls `visit(supernode, ocs, flows)` for each circuit of each route. `supernode` is the
  /// sending end.
  template <typename Visit>
  void for_each_hop(const Job& job, Visit visit) const;
  Circuit circuit_at(Supernode supernode, Ocs ocs) const;
  /// Adds the job's GPUs and routes to the counts or, if `sign` is -1, removes them.
  void update_usage(const Job& job, int sign);

  Hardware hardware_;
  Policy policy_;
  Wiring wiring_;
  std::map<std::string, Job> jobs_;
  /// For each GPU, whether a job has it.
  std::vector<std::uint8_t> is_allocated_;
  /// For each supernode, the number of its allocated GPUs.
  std::vector<std::uint32_t> busy_counts_;
  /// For each supernode, the number of its free GPUs.
  std::vector<std::uint32_t> free_;
  /// For each port, its circuit's number.
  std::vector<std::uint64_t> circuit_numbers_;
  /// For each port, the number of routes that use it.
  std::vector<std::int64_t> route_counts_;
  /// For each port, its load. Loads are fixed-point, so that adding and removing jobs leaves no
  /// rounding residue.
  std::vector<std::int64_t> loads_;
};

}  // namespace rocelab::fabric
