#pragma once

#include "mechanisms/ecn/probe/steady_queue.hpp"

namespace rocelab {

/// How closely the depth at which marks begin must be found.
struct FootGoal {
  /// The tolerance of kmin, if it is to be measured.
  std::optional<Tolerance> tolerance;
  /// The error of the estimated depths, in frames. It uses up a part of that tolerance.
  double depth_error = 0;
  /// Whether the ramp's length is needed too, for its slope and to tell it from a threshold.
  bool needs_ramp_length = false;
};

/// Samples until the CurveFoot of the queue's tallies meets the goal. `ramp_end` is the greatest
/// depth that is certainly not past kmax.
void narrow_foot(SteadyQueue& queue, int ramp_end, const FootGoal& goal);

}  // namespace rocelab
