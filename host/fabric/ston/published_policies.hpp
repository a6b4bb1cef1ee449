#pragma once

#include "fabric/ston/cluster.hpp"

// The policy `ston` and its static baselines. STON's authors published only its principles, so
// these rules are an interpretation. Ties go to the lowest index, and a job takes the lowest free
// GPUs of a supernode.
namespace rocelab::fabric {

/// The baselines' placement. It takes whole empty supernodes, and puts the remainder in the first
/// other supernode with enough room. If that fails, it takes the first free GPUs anywhere.
Placement first_fit(const Cluster& cluster, std::uint32_t gpus);
/// STON's placement. It takes the fullest supernode that can hold the job. If none can, it takes
/// all free GPUs of the emptiest supernode, and repeats with the remainder.
Placement best_fit(const Cluster& cluster, std::uint32_t gpus);

/// STON's circuit mapping. It connects the job's supernodes in round-robin fashion, using only
/// ports that no running job needs. Each supernode offers ports in proportion to the job's GPUs in
/// it, and at least two.
Wiring map_circuits(const Cluster& cluster, const Placement& placement);

/// Spreads flows round robin over all routes with the fewest circuits. With `spread`, routes of two
/// circuits are used even where a direct one exists.
std::vector<RouteGroup> round_robin_routes(const Wiring& wiring, const Placement& placement,
                                           bool spread);

}  // namespace rocelab::fabric
