#include "probing/switch_depths.hpp"

#include <algorithm>

#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// Returns how many of the `sorted_times` are before `moment`.
std::size_t count_before(const std::vector<Time>& sorted_times, Time moment) {
  return static_cast<std::size_t>(std::ranges::lower_bound(sorted_times, moment) -
                                  sorted_times.begin());
}

}  // namespace

// All times are compared at the tester's second port. There, a frame enters the queue at the time
// when it would have arrived through an empty queue, and leaves it when it does arrive. The
// uncertainty of the transit time gives each depth its lower and upper bound.
std::vector<QueuedFrame> queued_frames(const SwitchTrial& trial,
                                       const SwitchPath::TransitTime& transit) {
  std::vector<QueuedFrame> queued;
  std::vector<Time> sent;
  std::vector<Time> arrived;
  for (std::size_t index = 0; index < trial.frames.size(); ++index) {
    const TrialFrame& frame = trial.frames[index];
    if (!frame.arrived) continue;
    queued.push_back({.index = index});
    sent.push_back(frame.sent);
    arrived.push_back(*frame.arrived);
  }
  if (!std::ranges::is_sorted(sent))
    throw Unmeasurable("the tester ran so late that two of its bursts overlapped");
  if (!std::ranges::is_sorted(arrived))
    throw Unmeasurable("the switch reordered one flow", Absence::unknown_behaviour);

  // Events with equal timestamps may have happened in either order.
  constexpr Duration tie{1};
  for (std::size_t rank = 0; rank < queued.size(); ++rank) {
    // `rank` is this frame's place among those that arrived. `ahead` counts the frames still in
    // front of it once `dequeued` have left. `behind` counts this frame and those after it once
    // `enqueued` have entered.
    const auto ahead = [&](std::size_t dequeued) { return rank - std::min(dequeued, rank); };
    const auto behind = [&](std::size_t enqueued) { return std::max(enqueued, rank + 1) - rank; };
    queued[rank].entering = {ahead(count_before(arrived, sent[rank] + transit.high + tie)),
                             ahead(count_before(arrived, sent[rank] + transit.low))};
    queued[rank].leaving = {behind(count_before(sent, arrived[rank] - transit.high)),
                            behind(count_before(sent, arrived[rank] - transit.low + tie))};
  }
  return queued;
}

DepthRange peak_of(const std::vector<QueuedFrame>& queued) {
  DepthRange peak;
  for (const QueuedFrame& entry : queued)
    peak = {std::max(peak.low, entry.leaving.low), std::max(peak.high, entry.leaving.high)};
  return peak;
}

}  // namespace rocelab
