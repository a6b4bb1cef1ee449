#pragma once

#include <optional>

#include "fabric/ston/cluster.hpp"

// The planner's operations on a cluster. `ston plan` and the simulator both use them.
namespace rocelab::fabric {

/// An empty cluster with the initial wiring.
Cluster new_cluster(Hardware hardware, const Policy& policy);

/// A placement for a job, and the wiring that the whole cluster would have once it is admitted.
struct Proposal {
  Placement placement;
  Wiring wiring;
  /// If set, the job's routes may use only these circuits. A route pins its circuits, so that later
  /// jobs cannot rewire them.
  std::optional<Wiring> usable;
};

/// Plans a job without changing the cluster. Returns nothing if too few GPUs are free, or if they
/// cannot be connected without disturbing a running job.
std::optional<Proposal> propose(const Cluster& cluster, std::uint32_t gpus);

/// Rewires the cluster as proposed, and adds the job with its routes.
Cluster::Rewiring admit(Cluster& cluster, const std::string& id, const Proposal& proposal);

/// Frees a job's GPUs. Its circuits stay connected until another job needs their ports.
Job release(Cluster& cluster, const std::string& id);

/// The planner's actions in response to a failure or a repair.
struct FailureResponse {
  Cluster::Rewiring rewiring;
  /// Jobs that were given new routes.
  Words rerouted;
  /// Jobs whose supernodes are no longer connected. They keep their GPUs, but have no routes.
  Words partitioned;
  /// Jobs that were removed because they lost a GPU.
  Words evicted;
};

/// Switches the cluster to `hardware`, which differs only in which parts have failed. Cuts dead
/// circuits, pairs up idle ports, and reroutes or evicts the affected jobs.
FailureResponse apply_hardware_change(Cluster& cluster, const Hardware& hardware);

}  // namespace rocelab::fabric
