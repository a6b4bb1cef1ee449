#pragma once

#include "testbed/testbed.hpp"

namespace rocelab {

/// Returns upper bounds on the delay that a shared switch adds to a round trip to the DUT. Throws
/// Unmeasurable.
///
/// From one port, the switch's delay cannot be told from the DUT's own response time. So the whole
/// of the fastest round trip, to an answer of any kind, counts as possible path delay, and the
/// spread of the round trips as possible queueing.
Lag measure_path(Rig& rig, Role device);

}  // namespace rocelab
