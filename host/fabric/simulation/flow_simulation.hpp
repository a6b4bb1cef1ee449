#pragma once

#include "fabric/routing/routing.hpp"
#include "fabric/simulation/played.hpp"
#include "fabric/simulation/recovery.hpp"
#include "fabric/traffic/traffic.hpp"

namespace rocelab::fabric {

struct SimulationTerms {
  /// How often an adaptive policy is given a sample.
  Nanoseconds sample_period = 100us;
  std::vector<Outage> outages;
  RecoveryTerms recovery;
  std::uint64_t seed = 1;
  /// The link whose flows are listed.
  std::optional<Link> watched;
};

/// Plays flows one by one under max-min fair sharing, which is made anew whenever one starts, ends
/// or moves. A flow with any part on a dead cable stalls, as go-back-N does. Throws InputError if
/// the routes outgrow their limit.
Played play_flows(Routing& routing, const Traffic& traffic, const SimulationTerms& terms);

/// Throws InputError if the routes of the flows that run at once have too many links in all.
void check_links_in_use(std::size_t links);

}  // namespace rocelab::fabric
