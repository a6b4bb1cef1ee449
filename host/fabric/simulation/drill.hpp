#pragma once

#include "base/parallel.hpp"
#include "fabric/routing/audit.hpp"
#include "fabric/simulation/recovery.hpp"

namespace rocelab::fabric {

/// One part fails, alone.
struct Trial {
  Outage::Part part;
  Nanoseconds detection{};
  Nanoseconds reconvergence{};
  /// Of the routes that are then rebuilt.
  RouteAudit audit;
};

struct Drill {
  /// Of all its cables and relays.
  std::size_t parts = 0;
  bool had_buffer_cycle = false;
  std::vector<Trial> trials;
};

/// Fails each cable and each switch or relaying GPU in turn; or, if they are more than `most`, a
/// seeded sample that has some of each kind.
Drill drill(const Topology& topology, const RoutingTerms& routing, const RecoveryTerms& recovery,
            std::size_t most, const Headway& headway = {});

}  // namespace rocelab::fabric
