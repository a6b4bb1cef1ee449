#pragma once

#include "common/parallel.hpp"
#include "fabric/routing/audit.hpp"
#include "fabric/simulation/recovery.hpp"

namespace rocelab::fabric {

/// The outcome of failing a single cable or node.
struct FailureTrial {
  Outage::Part part;
  Nanoseconds detection{};
  Nanoseconds reconvergence{};
  /// The check of the routes that are computed after the failure.
  RouteAudit audit;
};

struct FailureSweep {
  /// The number of cables and nodes that could have been failed.
  std::size_t parts = 0;
  /// Whether the routes had a cyclic buffer dependency before any failure.
  bool had_buffer_cycle = false;
  std::vector<FailureTrial> trials;
};

/// Fails each cable, switch and relaying GPU, one at a time. If there are more than `max_trials`,
/// it takes a seeded sample that covers every kind of part.
FailureSweep sweep_failures(const Topology& topology, const RoutingOptions& routing,
                            const RecoveryOptions& recovery, std::size_t max_trials,
                            const ProgressCallback& on_progress = {});

}  // namespace rocelab::fabric
