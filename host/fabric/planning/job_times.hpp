#pragma once

#include "fabric/routing/routing.hpp"
#include "fabric/ston/cluster.hpp"
#include "fabric/traffic/patterns.hpp"

// How long each job's collectives take in turn, while the other jobs compute. One ends when its
// busiest link has carried its bytes, which is also when max-min sharing ends it; to that comes the
// longest latency of its flows.
namespace rocelab::fabric {

/// The jobs take GPUs in order. No collective may be of arrivals, and the policy must not adapt.
std::vector<Nanoseconds> communication_times(Routing& routing, std::span<const TrainingJob> jobs,
                                             std::uint64_t seed);

/// Admits the jobs in order, and has them use the routes that the cluster's policy gives. Throws
/// InputError if one cannot be connected.
std::vector<Nanoseconds> communication_times(Cluster& cluster, const LinkTerms& terms,
                                             std::span<const TrainingJob> jobs, std::uint64_t seed);

}  // namespace rocelab::fabric
