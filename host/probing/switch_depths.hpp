#pragma once

#include "probing/switch_path.hpp"

namespace rocelab {

/// Bounds on a queue's depth, in frames. They differ when the timestamps leave the order of
/// arrivals and departures uncertain.
struct DepthRange {
  std::size_t low = 0;
  std::size_t high = 0;
};

/// The depths of the switch's queue that one frame experienced.
struct QueuedFrame {
  /// The frame's index in `SwitchTrial::frames`.
  std::size_t index = 0;
  /// The frames ahead of this one when it was enqueued.
  DepthRange entering;
  /// This frame and those behind it when it was dequeued.
  DepthRange leaving;
};

/// Reconstructs the queue from a trial's timestamps, with one entry for each frame that arrived. A
/// lost frame counts as never enqueued. Throws Unmeasurable if frames were reordered.
std::vector<QueuedFrame> queued_frames(const SwitchTrial& trial,
                                       const SwitchPath::TransitTime& transit);

/// Returns the greatest depth that the queue reached.
DepthRange peak_of(const std::vector<QueuedFrame>& queued);

}  // namespace rocelab
