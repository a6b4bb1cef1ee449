#include "mechanisms/ecn/probe/saturation.hpp"

#include <algorithm>
#include <cmath>

#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// The longest settling time, in frames. It is enough for a moving average that gives each frame a
/// weight of 1/8,192.
constexpr int max_settling_frames = 100'000;
/// The settling time in frames if the lag cannot be measured, because no depth marks every frame.
constexpr int default_settling_frames = 3000;
/// Converts a count of wrongly marked or unmarked frames into a lag. While a moving average crosses
/// the ramp, at least about one frame in this many is treated differently than the true depth calls
/// for.
constexpr int frames_per_late_frame = 4;

/// Returns by how many frames marking lags behind a queue that has become deep. Of the frames whose
/// `depth` is at least `deep`, it counts those up to the last unmarked one. The count is limited by
/// the number of unmarked frames, so that one late dip is not mistaken for a long lag.
int rising_lag(const SteadyQueue::MarkSamples& samples, int SteadyQueue::MarkSample::* depth,
               int deep) {
  int seen = 0;
  int unmarked = 0;
  int last = 0;
  for (const SteadyQueue::MarkSample& frame : samples) {
    if (frame.*depth < deep) continue;
    ++seen;
    if (frame.marked) continue;
    ++unmarked;
    last = seen;
  }
  return std::min(last, frames_per_late_frame * unmarked);
}

}  // namespace

// Repeats the search with longer settling times, until the measured lag is at most half of the
// settling time. If that time is too short, the search finds only the depth at which the moving
// average crosses kmax within it. The lag then comes out about as long as the settling time.
Saturation::Saturation(SteadyQueue& queue, int max_depth) : queue_(queue) {
  for (int guess = hold_deepest(max_depth); depth();) {
    narrow(guess);
    measure_lag();
    if (2 * lag_ <= queue_.settling_frames()) return;
    if (queue_.settling_frames() == max_settling_frames) {
      // A switch that marks even an empty queue has nothing to settle.
      if (depth() == 0) return;
      throw Unmeasurable("the switch's marks follow the queue's depth too slowly to settle",
                         Absence::unknown_behaviour);
    }
    guess = depth().value_or(deepest_);
    queue_.set_settling_frames(std::min(4 * lag_, max_settling_frames));
    queue_.sample(deepest_, MarkTally::frames_to_classify);
  }
}

int Saturation::hold_deepest(int max_depth) {
  SteadyQueue::MarkSamples samples = queue_.hold(max_depth, MarkTally::frames_to_classify);
  deepest_ = std::min(queue_.reached(), max_depth);
  if (!depth()) {
    // The average may be slow, or the marks may be rare.
    constexpr int long_hold = 12'000;
    queue_.set_settling_frames(long_hold);
    samples = queue_.hold(deepest_, long_hold);
    deepest_ = std::min(queue_.reached(), max_depth);
    queue_.set_settling_frames(default_settling_frames);
  }
  // The queue passes every depth as it fills, and again as it drains. At the point where the switch
  // marks (enqueue or dequeue), the deepest unmarked frame met a depth of kmax. At the other point,
  // some unmarked frame met the deepest queue. So the smaller of the two is the guess.
  int entering = 0;
  int leaving = 0;
  for (const SteadyQueue::MarkSample& frame : samples) {
    if (frame.marked) continue;
    entering = std::max(entering, frame.enqueue_depth);
    leaving = std::max(leaving, frame.dequeue_depth);
  }
  return std::min(entering, leaving);
}

int Saturation::last_unsaturated() const {
  const int end = depth().value_or(deepest_ + 1);
  int last = -1;
  for (const auto& [at, tally] : queue_.tallies()) {
    if (at < end && tally.is_classified()) last = at;
  }
  return last;
}

int Saturation::safe_depth() const {
  // A ramp that rises all the way to 1 looks saturated a little before its end.
  constexpr double margin = 1.04;
  const double safe = margin * depth().value_or(deepest_) + queue_.depth_error().shallower + 2;
  return std::min(static_cast<int>(safe), deepest_);
}

void Saturation::narrow(int guess) {
  for (int stride = 1; const std::optional<int> high = depth();
       stride = std::min(2 * stride, deepest_)) {
    const int low = last_unsaturated();
    if (*high - low <= 1) return;
    if (guess <= low || guess >= *high) guess = (low + *high) / 2;
    queue_.sample(guess, MarkTally::frames_to_classify);
    // The tester may be unable to hold a depth between the two.
    if (depth() == high && last_unsaturated() == low) return;
    guess += depth() == high ? stride : -stride;
  }
}

// The queue has just been deep. So marks in an empty queue show an average that is slow to fall,
// and unmarked frames in the deep queue that follows show one that is slow to rise.
void Saturation::measure_lag() {
  const int falling = queue_.marks_when_empty(queue_.settling_frames());
  const int saturated = depth().value_or(deepest_);
  const int deep = std::min(saturated + static_cast<int>(queue_.depth_error().shallower), deepest_);
  const SteadyQueue::MarkSamples samples = queue_.hold_until_settled(safe_depth());
  // Take the smaller lag of enqueue and dequeue. At the point where the switch does not mark, many
  // frames meet a deep queue and go unmarked even without any lag.
  lag_ = std::max(frames_per_late_frame * falling,
                  std::min(rising_lag(samples, &SteadyQueue::MarkSample::enqueue_depth, deep),
                           rising_lag(samples, &SteadyQueue::MarkSample::dequeue_depth, deep)));
  escaped_frames_ = 0;
  for (const SteadyQueue::MarkSample& frame : samples) {
    if (frame.marked) break;
    escaped_frames_ += frame.dequeue_depth > saturated ? 1 : 0;
  }
}

}  // namespace rocelab
