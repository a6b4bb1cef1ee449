#pragma once

#include "base/random.hpp"
#include "fabric/routing/paths.hpp"
#include "fabric/simulation/outages.hpp"

namespace rocelab::fabric {

struct RecoveryTerms {
  Nanoseconds heartbeat = 200ms;
  /// Heartbeats in a row that must be missed, or that must find a cable congested below its rate.
  std::uint32_t misses = 3;
  /// How soon loss of signal shows a failure. Without it failures are silent.
  std::optional<Nanoseconds> carrier;
  Nanoseconds gossip_round = 5ms;
  /// How many random nodes each one tells in a round.
  std::uint32_t fanout = 3;
  /// For a node to work out and install its routes.
  Nanoseconds rebuild = 10ms;
};

/// The first heartbeat of a part after `time`. A cable's two ends keep one beat, and a node beats
/// on all its cables at once.
Nanoseconds next_heartbeat(const Outage::Part& part, Nanoseconds time, const RecoveryTerms& terms,
                           std::uint64_t seed);

/// When its neighbours know that it is dead, or alive again.
Nanoseconds detection_of(const Outage& outage, const RecoveryTerms& terms, std::uint64_t seed);

/// From detection until the last node that can learn of it has new routes.
///
/// Each witness knows only of its own cable. In each round a node that has learnt something tells
/// its neighbours, and every node that knows anything tells some random ones. Those messages follow
/// the `believed` routes, and are lost on a cable that is dead in `actual`.
Nanoseconds reconvergence_of(const Outage::Part& part, const Health& actual, Paths& believed,
                             const RecoveryTerms& terms, Random random);

}  // namespace rocelab::fabric
