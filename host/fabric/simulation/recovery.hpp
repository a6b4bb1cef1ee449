#pragma once

#include "common/random.hpp"
#include "fabric/routing/paths.hpp"
#include "fabric/simulation/outages.hpp"

namespace rocelab::fabric {

/// The timing of failure detection, and of spreading the news by gossip.
struct RecoveryOptions {
  Nanoseconds heartbeat = 200ms;
  /// How many consecutive heartbeats must be missed to declare a part dead, or must find it
  /// congested to declare it degraded.
  std::uint32_t misses = 3;
  /// How soon loss of carrier reveals a failure. If unset, only heartbeats detect failures.
  std::optional<Nanoseconds> carrier;
  Nanoseconds gossip_round = 5ms;
  /// The number of random nodes that each node informs in a gossip round.
  std::uint32_t fanout = 3;
  /// The time that a node needs to compute and install its routes.
  Nanoseconds rebuild = 10ms;
};

/// The time of the part's first heartbeat after `time`. Each part has a random phase, which is the
/// same at both ends of a cable and on all the cables of a node.
Nanoseconds next_heartbeat(const Outage::Part& part, Nanoseconds time,
                           const RecoveryOptions& options, std::uint64_t seed);

/// The time at which the part's neighbours detect its failure or repair.
Nanoseconds detection_of(const Outage& outage, const RecoveryOptions& options, std::uint64_t seed);

/// The time from detection until every node that can learn of the outage has new routes.
///
/// At first, only the two ends of each affected cable know about that cable. In each gossip round,
/// a node with fresh news tells its neighbours, and every node with any news tells `fanout` random
/// nodes. Those messages follow the old routes in `believed`, and are lost on any cable that is
/// dead in `actual`.
Nanoseconds reconvergence_of(const Outage::Part& part, const Health& actual, Paths& believed,
                             const RecoveryOptions& options, Random random);

}  // namespace rocelab::fabric
