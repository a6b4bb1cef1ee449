#include "mechanisms/ecn/probe/foot_search.hpp"

#include <algorithm>

namespace rocelab {
namespace {

/// Samples the end of the ramp until there are enough marks for CurveFoot's anchor, or until so
/// many frames have gone unmarked that there can be no ramp.
void find_anchor(SteadyQueue& queue, int ramp_end) {
  constexpr double frames_to_exclude_ramp = 16'000;
  if (ramp_end < 0) return;
  for (double frames = MarkTally::frames_to_classify;; frames *= 2) {
    const double marks = pool_tallies(queue.tallies(), 0, ramp_end).tally.marks();
    const double sent = pool_tallies(queue.tallies(), ramp_end, ramp_end).tally.frames();
    const double limit = marks == 0 ? frames_to_exclude_ramp : SteadyQueue::max_hold_frames;
    if (marks >= CurveFoot::anchor_marks && sent >= MarkTally::frames_to_classify / 2) return;
    if (sent >= limit || !queue.sample(ramp_end, std::min(frames, limit))) return;
  }
}

}  // namespace

// Each round samples a third of the way down the foot's interval. A mark there lowers the upper
// bound, and otherwise the frames raise the lower bound.
void narrow_foot(SteadyQueue& queue, int ramp_end, const FootGoal& goal) {
  constexpr double max_frames = 12e6;
  // It is unknown whether a frame counts in its own depth, so the search reserves one frame of the
  // tolerance for that. On a ramp with few marks the reserve would triple the work, so it is
  // dropped once this many frames have been sent.
  constexpr double cheap_frames = 60'000;
  find_anchor(queue, ramp_end);
  for (double spent = 0; spent < max_frames;) {
    const CurveFoot foot(queue.tallies(), ramp_end);
    const bool is_cheap = spent < cheap_frames;
    double allowed = ramp_end - foot.low();
    if (goal.needs_ramp_length) allowed /= 8;
    if (goal.tolerance) {
      const double frames = 0.98 * goal.tolerance->at(foot.low() * queue.size()) / queue.size();
      const double left = std::max(frames - goal.depth_error - (is_cheap ? 1 : 0), frames / 3);
      allowed = goal.needs_ramp_length ? std::min(allowed, left) : left;
    }
    // Only whole depths can be sampled, so a width near one frame would take endless frames.
    allowed = std::max(allowed, is_cheap ? 1.5 : 2.0);
    const double width = foot.first_mark() - foot.low();
    if (width <= allowed || foot.first_mark() > ramp_end) return;

    const int depth = foot.first_mark() - std::max(static_cast<int>(width / 3), 1);
    const double next_low = std::min((foot.low() + depth) / 2, foot.first_mark() - 0.97 * allowed);
    const double sent = pool_tallies(queue.tallies(), depth, depth).tally.frames();
    const double frames =
        std::clamp(foot.frames_to_exclude(next_low, depth) - sent, MarkTally::frames_to_classify,
                   is_cheap ? cheap_frames / 2 : SteadyQueue::max_hold_frames);
    if (!queue.sample(depth, frames)) return;
    spent += frames;
  }
}

}  // namespace rocelab
