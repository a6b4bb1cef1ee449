#pragma once

#include "fabric/ston/circuit_allocation.hpp"
#include "fabric/ston/planner.hpp"

// The policy `best`. The bottleneck of a job's AlltoAll is the optical ports of its supernodes. So
// the policy gives a job ports for as long as it gains more than other jobs lose, and then balances
// its flows over them.
namespace rocelab::fabric {

/// Chooses a job's GPUs and circuits. The cluster must have at least `gpus` free GPUs. Returns
/// nothing if they cannot be connected.
std::optional<Proposal> best_proposal(const Cluster& cluster, std::uint32_t gpus);

/// The circuits chosen for one candidate placement, and their cost.
struct Mapping {
  /// The circuits that the job may use. They include new ones, and ones that running jobs already
  /// use.
  Wiring usable;
  /// The total cost to this job, to running jobs and to future jobs, in CostModel's unit.
  double cost = 0;
};

/// Chooses circuits for a job, given its GPU count in each supernode, largest first. Circuits
/// are added while they gain more than their ports are worth to future jobs. Returns nothing if the
/// supernodes cannot be connected. Adds the steps that it took to `effort`, with which the caller
/// limits its search.
std::optional<Mapping> map_by_demand(const CostModel& model, std::span<const Quota> quotas,
                                     std::uint64_t& effort);

/// Routes a job over the `usable` circuits, which must exist in the cluster. All flows between one
/// GPU and another piece take the same route: the one that adds least to the busiest links.
std::vector<RouteGroup> balanced_routes(const Cluster& cluster, const Wiring& usable,
                                        const Placement& placement);

}  // namespace rocelab::fabric
