#pragma once

#include "fabric/routing/routing.hpp"
#include "fabric/simulation/recovery.hpp"
#include "fabric/simulation/result.hpp"
#include "fabric/traffic/traffic.hpp"

namespace rocelab::fabric {

struct FlowOptions {
  /// How often an adaptive router receives link telemetry.
  Nanoseconds sample_period = 100us;
  std::vector<Outage> outages;
  RecoveryOptions recovery;
  std::uint64_t seed = 1;
  /// If set, SimulationResult::watched_flows lists the flows that cross this link.
  std::optional<Link> watched_link;
};

/// Simulates each flow as a fluid. Max-min fair rates are recomputed whenever a flow starts,
/// finishes or is rerouted. A flow stalls completely if any of its paths uses a dead cable, as it
/// would under go-back-N. Throws InputError if the routes need too much memory.
SimulationResult simulate_flows(Routing& routing, const Traffic& traffic,
                                const FlowOptions& options);

/// Throws InputError if the routes of all concurrent flows, with `links` entries in total, would
/// need too much memory.
void check_route_memory(std::size_t links);

}  // namespace rocelab::fabric
