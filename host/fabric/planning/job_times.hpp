#pragma once

#include "fabric/routing/routing.hpp"
#include "fabric/ston/cluster.hpp"
#include "fabric/traffic/patterns.hpp"

// These functions return each job's communication time in one iteration, assuming that no other job
// communicates meanwhile. They need no simulation: under max-min sharing, a collective ends when
// its busiest link has carried all its bytes. The longest latency of any flow is added to that.
namespace rocelab::fabric {

/// The jobs occupy consecutive GPUs, in order. No collective may have random arrivals, and the
/// router must not be adaptive.
std::vector<Nanoseconds> communication_times(Routing& routing, std::span<const TrainingJob> jobs,
                                             std::uint64_t seed);

/// Admits the jobs to a STON cluster in order, and uses the routes that its policy gives them.
/// Throws InputError if a job's supernodes cannot be connected.
std::vector<Nanoseconds> communication_times(Cluster& cluster, const LinkSpec& spec,
                                             std::span<const TrainingJob> jobs, std::uint64_t seed);

}  // namespace rocelab::fabric
