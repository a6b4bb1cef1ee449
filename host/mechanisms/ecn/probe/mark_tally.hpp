#pragma once

#include "mechanisms/ecn/probe/marking_curve.hpp"

// Counts of ECN marks by queue depth, and what follows from them for any curve that rises with
// depth. A depth here is the number of frames that were ahead of a frame when it was enqueued.
namespace rocelab {

/// The frames that met one depth, and how many of them were marked.
class MarkTally {
 public:
  /// The number of frames with which `is_saturated` is reliable.
  static constexpr double frames_to_classify = 640;

  /// Frames must be added in the order in which they were sent.
  void add(bool marked);
  MarkTally& operator+=(const MarkTally& other);

  double frames() const { return frames_; }
  double marks() const { return marks_; }
  /// The share of frames that were marked, with its confidence interval.
  Estimate share() const;
  /// How many frames in all would narrow that interval to `width`.
  double frames_for(double width) const;

  /// Whether there are enough frames for `is_saturated` to be true.
  bool is_classified() const { return blocks_ >= 3; }
  /// Whether the switch marks every frame at this depth. A stall of its pipeline makes the queue
  /// dip, which leaves one run of frames unmarked. So the frames are taken in blocks, and it is
  /// enough that most blocks are wholly marked.
  bool is_saturated() const { return is_classified() && 2 * marked_blocks_ > blocks_; }

 private:
  double frames_ = 0;
  double marks_ = 0;
  int blocks_ = 0;
  int marked_blocks_ = 0;
  int frames_in_block_ = 0;
  bool block_is_marked_ = true;
};

using MarkTallies = std::map<int, MarkTally>;

/// The sum of the tallies of several depths.
struct PooledTally {
  MarkTally tally;
  /// The mean depth of the frames.
  double depth = 0;
};

PooledTally pool_tallies(const MarkTallies& tallies, int low, int high);

std::optional<int> first_marked_depth(const MarkTallies& tallies);
std::optional<int> first_saturated_depth(const MarkTallies& tallies);

/// Bounds the foot of the curve, which is the depth at which marks begin.
///
/// The shallowest mark is the upper bound. The lower bound rests on the frames below it, none of
/// which was marked. If the foot were much lower, a straight line from there to the shallowest few
/// marks (the "anchor") would have marked some of them. A stepped or concave curve lies above that
/// line, so the bound holds for it too.
class CurveFoot {
 public:
  /// The number of marks that an anchor should have.
  static constexpr double anchor_marks = 12;

  /// Depths beyond `ramp_end` may have been marked by the jump at kmax, and are kept out of the
  /// anchor. If no other depth was marked, the anchor is the least `ecn_pmax` that a switch can
  /// have.
  CurveFoot(const MarkTallies& tallies, int ramp_end);

  double low() const { return low_; }
  int first_mark() const { return first_mark_; }
  /// How many frames must go unmarked at `depth` to raise `low` to `foot`.
  double frames_to_exclude(double foot, int depth) const;

 private:
  double probability(double foot, int depth) const;

  int first_mark_;
  double anchor_depth_ = 0;
  double anchor_share_ = 0;
  /// A foot is ruled out if it predicts this many marks where there were none.
  double max_missing_marks_ = 0;
  double low_ = 0;
};

/// Whether some range of depths was clearly marked less than a shallower one.
bool marks_fall_with_depth(const MarkTallies& tallies);

}  // namespace rocelab
