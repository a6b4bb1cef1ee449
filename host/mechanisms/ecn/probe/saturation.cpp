#include "mechanisms/ecn/probe/saturation.hpp"

#include <algorithm>
#include <cmath>

#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// Enough for an average that gives each frame a weight of 1/8,192.
constexpr int max_settling = 100'000;
/// The settling time if no depth marks every frame, so that the lag cannot be measured.
constexpr int blind_settling = 3000;
/// While an average crosses the ramp, at least about one frame in this many shows that it is late.
constexpr int frames_per_late_frame = 4;

/// Returns how many frames met a `depth` of at least `deep` before the last unmarked one. A lone
/// dip long after the others is not taken for lag.
int rising_lag(const SteadyQueue::Passages& passages, int SteadyQueue::Passage::* depth, int deep) {
  int seen = 0;
  int unmarked = 0;
  int last = 0;
  for (const SteadyQueue::Passage& passage : passages) {
    if (passage.*depth < deep) continue;
    ++seen;
    if (passage.marked) continue;
    ++unmarked;
    last = seen;
  }
  return std::min(last, frames_per_late_frame * unmarked);
}

}  // namespace

// With too short a settling time, the search finds the depth at which the average happens to cross
// kmax in that time. The lag there is then about as long as the settling time, and the search is
// repeated with a longer one.
Saturation::Saturation(SteadyQueue& queue, int max_depth) : queue_(queue) {
  for (int guess = hold_deepest(max_depth); depth();) {
    narrow(guess);
    measure_lag();
    if (2 * lag_ <= queue_.settling()) return;
    if (queue_.settling() == max_settling) {
      // A switch that marks even an empty queue has nothing to settle.
      if (depth() == 0) return;
      throw Unmeasurable("the switch's marks follow the queue's depth too slowly to settle",
                         Absence::unknown_behaviour);
    }
    guess = depth().value_or(deepest_);
    queue_.set_settling(std::min(4 * lag_, max_settling));
    queue_.sample(deepest_, MarkTally::frames_to_classify);
  }
}

int Saturation::hold_deepest(int max_depth) {
  SteadyQueue::Passages passages = queue_.hold(max_depth, MarkTally::frames_to_classify);
  deepest_ = std::min(queue_.reached(), max_depth);
  if (!depth()) {
    // The average may be slow, or the marks may be rare.
    constexpr int long_hold = 12'000;
    queue_.set_settling(long_hold);
    passages = queue_.hold(deepest_, long_hold);
    deepest_ = std::min(queue_.reached(), max_depth);
    queue_.set_settling(blind_settling);
  }
  // The queue passes every depth as it fills, and again as it drains. At the switch's marking
  // point, the deepest unmarked frame was at kmax. At the other, it was at the deepest queue.
  int entering = 0;
  int leaving = 0;
  for (const SteadyQueue::Passage& passage : passages) {
    if (passage.marked) continue;
    entering = std::max(entering, passage.entering);
    leaving = std::max(leaving, passage.leaving);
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
  const double safe = margin * depth().value_or(deepest_) + queue_.blur().shallower + 2;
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
  const int falling = queue_.marks_when_empty(queue_.settling());
  const int saturated = depth().value_or(deepest_);
  const int deep = std::min(saturated + static_cast<int>(queue_.blur().shallower), deepest_);
  const SteadyQueue::Passages passages = queue_.visit(safe_depth());
  // Many frames go unmarked at whichever point the switch does not mark at.
  lag_ = std::max(frames_per_late_frame * falling,
                  std::min(rising_lag(passages, &SteadyQueue::Passage::entering, deep),
                           rising_lag(passages, &SteadyQueue::Passage::leaving, deep)));
  escaped_frames_ = 0;
  for (const SteadyQueue::Passage& passage : passages) {
    if (passage.marked) break;
    escaped_frames_ += passage.leaving > saturated ? 1 : 0;
  }
}

}  // namespace rocelab
