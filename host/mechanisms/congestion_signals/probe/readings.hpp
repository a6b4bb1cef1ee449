#pragma once

#include "mechanisms/congestion_signals/probe/stimuli.hpp"

namespace rocelab::signals {

/// One point of one trial: a rate as a share of the link's, or the share that a cut keeps.
struct PointReading {
  double value = 0;
  /// How much lower or higher it could have been read, with the sender in the same state.
  double below = 0;
  double above = 0;
};

using Trial = std::vector<PointReading>;

/// Watches the response to a stimulus whose edges count from `origin`, until its last edge or until
/// its budget is used up.
Trial read_trial(CongestionPeer& peer, const Stimulus& stimulus, Time origin);

}  // namespace rocelab::signals
