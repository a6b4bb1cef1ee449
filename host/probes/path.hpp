#pragma once

#include "connect/testbed.hpp"

namespace rocelab {

/// Bounds what a switch on the way to a sender or a receiver adds to a round trip. From one port, a
/// switch's time cannot be told from the device's own, so the device's quickest answer is taken to
/// be all path, and every change in it to be queueing. Throws Unmeasurable.
Lag measure_path(Rig& rig, Role device);

}  // namespace rocelab
