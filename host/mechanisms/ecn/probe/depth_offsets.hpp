#pragma once

#include "mechanisms/ecn/probe/curve_search.hpp"
#include "mechanisms/ecn/probe/marking_results.hpp"

// A held queue has frames on their way in and on their way out, and switches differ in which of
// those they count. That offsets the whole marking curve by a few frames.
namespace rocelab {

/// What a burst that overflows the queue shows.
struct FullQueue {
  /// The most frames that can be ahead of another.
  int depth = 0;
  /// The switch dropped frames almost as soon as it had sent a pause frame.
  bool lacks_headroom = false;
  /// The burst's frames if the queue was paused, and otherwise empty. A paused queue fills
  /// completely before it drains, so these depths are exact counts that do not depend on
  /// timestamps.
  SteadyQueue::MarkSamples paused_burst;
  /// The most frames that the switch's pipeline holds.
  int pipeline_frames = 0;
};

FullQueue overflow_queue(SwitchPath& path, SwitchQueue& queue);

/// Corrects kmin and kmax, or widens their intervals, by the offsets that the switch has shown.
void allow_for_offsets(CurveBounds& bounds, MarkingPoint point, const FullQueue& full,
                       const Saturation& saturation);

/// Kmin's interval allows for a frame that counts in its own depth, and for one that does not. If
/// that makes it wider than `max_width`, this drops the less usual of the two: a frame usually
/// counts when it leaves the queue, and not when it enters.
void assume_usual_counting(Estimate& kmin, MarkingPoint point, double max_width);

}  // namespace rocelab
