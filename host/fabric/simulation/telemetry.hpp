#pragma once

#include "fabric/routing/router.hpp"

namespace rocelab::fabric {

/// What a link would show, though flows are fluid here and queue nowhere. A flow keeps a round
/// trip's worth at its GPU's rate in flight, so one that a full link holds to `held_to` waits there
/// until its round trip is longer by the same factor. Rates are in bytes a nanosecond.
inline LinkSample sample_of(const LinkTerms& terms, double load, std::optional<double> held_to,
                            double gpu_rate) {
  const double excess = held_to ? gpu_rate / *held_to - 1 : 0;
  const Nanoseconds wait = base_round_trip * (excess > 1e-6 ? excess : 0);
  return {load / bytes_per_ns(terms.rate), wait.count() * load, terms.latency + wait};
}

}  // namespace rocelab::fabric
