#pragma once

#include "fabric/routing/audit.hpp"
#include "fabric/simulation/played.hpp"

namespace rocelab::fabric {

struct EqualFlows {
  /// Without `each` and `jobs`.
  Played played;
  /// When each GPU has received its last byte.
  std::vector<Nanoseconds> ends;
  /// Of each link, while all flows run; and the parts of flows that cross it.
  std::vector<LinkSample> samples;
  std::vector<double> loads;
};

/// Plays flows of one size that start together, by water-filling. It goes destination by
/// destination and keeps no route, so it needs a bit for each pair of GPUs and no more. The routes
/// stay as they are, and every pair must have one.
EqualFlows play_equal_flows(Routing& routing, const Senders& senders, Bytes size,
                            std::uint32_t rounds);

}  // namespace rocelab::fabric
