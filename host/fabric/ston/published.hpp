#pragma once

#include "fabric/ston/cluster.hpp"

// STON and its baselines. Its authors give its principles, and these rules are our reading of them.
// Every tie goes to the lowest number, and a job takes a supernode's lowest free GPUs.
namespace rocelab::fabric {

/// Whole empty supernodes, and the rest in the first other that has room; failing that, any GPUs.
Placement first_fit(const Cluster& cluster, std::uint32_t gpus);
/// The fullest supernode that holds all that remains; failing that, all of the emptiest, and again.
Placement best_fit(const Cluster& cluster, std::uint32_t gpus);

/// Wires the job's supernodes to one another, by the ports that no running job needs.
Wiring map_circuits(const Cluster& cluster, const Placement& placement);

/// All the routes of fewest circuits or, with `spread`, all those of one or two.
std::vector<Passage> routes_in_turn(const Wiring& wiring, const Placement& placement, bool spread);

}  // namespace rocelab::fabric
