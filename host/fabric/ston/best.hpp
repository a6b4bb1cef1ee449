#pragma once

#include "fabric/ston/draft.hpp"
#include "fabric/ston/planner.hpp"

// The policy `best`. A job's exchange is held back by the ports of its supernodes, so it is given
// as many ports as it can have without more harm to others, and its flows are spread by load.
namespace rocelab::fabric {

/// Enough GPUs must be free.
std::optional<Proposal> best_proposal(const Cluster& cluster, std::uint32_t gpus);

struct Mapping {
  /// The circuits that the job is to use: new ones, and some that are pinned.
  Wiring usable;
  /// To the job, to those that run and to later ones, as Prospects counts.
  double cost = 0;
};

/// Gives the pairs of shares circuits for as long as those gain more than their ports are worth to
/// later jobs. The largest share comes first. Empty if they cannot be connected. Its work is added
/// to `effort`.
std::optional<Mapping> map_by_demand(const Prospects& prospects, std::span<const Share> shares,
                                     std::uint64_t& effort);

/// Gives each GPU's flows to another piece the route on which they add least to the busiest links.
/// `usable` has some of the cluster's circuits.
std::vector<Passage> balanced_routes(const Cluster& cluster, const Wiring& usable,
                                     const Placement& placement);

}  // namespace rocelab::fabric
