#pragma once

#include "fabric/ston/planner.hpp"

// The policy `best`. A job's exchange is held back by the ports of its supernodes, so it is given
// as many supernodes as it can have without harm to others, and its flows are spread by load.
namespace rocelab::fabric {

/// Enough GPUs must be free.
std::optional<Proposal> best_proposal(const Cluster& cluster, std::uint32_t gpus);

/// How many of the last switches keep the first wiring, for all jobs to share, once this job has
/// come. In a full cluster, jobs that span supernodes without filling them cut the ports into
/// scraps, and a job may find none that match. The shared circuits then still join any supernodes.
std::uint32_t shared_switches(const Cluster& cluster, std::uint32_t gpus);

/// How many GPUs a job takes of one supernode.
struct Share {
  Supernode supernode = 0;
  std::uint32_t gpus = 0;
  /// The most ports that it may take there.
  std::uint32_t claim = 0;
};

struct Mapping {
  Wiring wiring;
  /// A guess at the mean completion time of its flows, in times of one flow alone.
  double cost = 0;
};

/// Gives each pair of shares circuits in proportion to its flows. `shares` ascend, and the last
/// `shared` switches are left to all. Empty if they cannot be connected.
std::optional<Mapping> map_by_demand(const Cluster& cluster, std::span<const Share> shares,
                                     std::uint32_t shared);

/// Gives each GPU's flows to another piece the route on which they add least to the busiest links.
std::vector<Passage> balanced_routes(const Cluster& cluster, const Placement& placement);

}  // namespace rocelab::fabric
