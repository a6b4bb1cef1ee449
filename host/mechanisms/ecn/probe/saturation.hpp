#pragma once

#include "mechanisms/ecn/probe/steady_queue.hpp"

namespace rocelab {

/// Finds the least depth at which a switch marks every frame, and how long the switch takes to
/// follow a change of depth. It sets the queue's settling time to suit. Depths are in frames.
class Saturation {
 public:
  /// No hold is deeper than `max_depth`.
  Saturation(SteadyQueue& queue, int max_depth);

  /// The deepest steady queue that the switch held.
  int deepest() const { return deepest_; }
  /// The least depth at which every frame was marked, if there is one.
  std::optional<int> depth() const { return first_saturated_depth(queue_.tallies()); }
  /// The greatest depth below that one at which frames went unmarked, or -1 if there is none.
  int last_unsaturated() const;
  /// A depth at which every frame is marked despite the errors of the depth. It is at most
  /// `deepest`.
  int safe_depth() const;

  /// The number of frames by which marking trails a sudden change of depth. It is about zero unless
  /// the switch averages the depth.
  int lag() const { return lag_; }
  /// How many frames at the head of a paused queue escape marking at dequeue. They had already
  /// moved on to an egress FIFO, where they do not count towards the depth either.
  int escaped_frames() const { return escaped_frames_; }

  /// Searches outwards from `guess` until `depth` and `last_unsaturated` are neighbours.
  void narrow(int guess);

 private:
  /// Holds the deepest queue, and returns a guess at the saturated depth.
  int hold_deepest(int max_depth);
  void measure_lag();

  SteadyQueue& queue_;
  int deepest_ = 0;
  int lag_ = 0;
  int escaped_frames_ = 0;
};

}  // namespace rocelab
