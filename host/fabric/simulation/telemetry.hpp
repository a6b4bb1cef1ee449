#pragma once

#include "fabric/routing/router.hpp"

namespace rocelab::fabric {

/// The telemetry that a link would report. Fluid flows form no queues, so the queue is modelled: a
/// flow keeps `gpu_rate` times `base_round_trip` bytes in flight. If a saturated link limits it to
/// `throttled_rate`, it queues there until its round trip has grown by the factor `gpu_rate /
/// throttled_rate`. Rates are in bytes per nanosecond.
inline LinkSample sample_of(const LinkSpec& spec, double load, std::optional<double> throttled_rate,
                            double gpu_rate) {
  const double round_trip_growth = throttled_rate ? gpu_rate / *throttled_rate - 1 : 0;
  const Nanoseconds wait = base_round_trip * (round_trip_growth > 1e-6 ? round_trip_growth : 0);
  return {load / bytes_per_ns(spec.rate), wait.count() * load, spec.latency + wait};
}

}  // namespace rocelab::fabric
