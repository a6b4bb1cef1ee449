#pragma once

#include "fabric/routing/audit.hpp"
#include "fabric/simulation/result.hpp"

namespace rocelab::fabric {

/// The result of `simulate_equal_flows`.
struct EqualFlows {
  /// The members `fct_by_flow` and `jobs` of this result are not filled in.
  SimulationResult summary;
  /// The time at which each GPU has received its last byte.
  std::vector<Nanoseconds> ends;
  /// Each link's telemetry while all flows are running.
  std::vector<LinkSample> samples;
  /// The number of flows on each link, counting split flows by their fractions.
  std::vector<double> loads;
};

/// Simulates flows of equal size that all start together, such as an AlltoAll. Routes are
/// recomputed one destination at a time instead of being stored, so each pair of GPUs costs only
/// one bit of memory. Routes must not change meanwhile, and every pair must have one.
EqualFlows simulate_equal_flows(Routing& routing, const Senders& senders, Bytes size,
                                std::uint32_t messages);

}  // namespace rocelab::fabric
