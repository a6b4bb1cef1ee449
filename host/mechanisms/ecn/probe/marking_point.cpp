#include "mechanisms/ecn/probe/marking_point.hpp"

#include <algorithm>
#include <ranges>

namespace rocelab {

// The last frames of a hold enter a deep queue, and leave one that is below kmin. If the switch
// marks at enqueue, they are marked as often as the frames before them, and otherwise far less. The
// first frames would tell the same, but an average that is still rising leaves those unmarked at
// either point.
std::optional<MarkingPoint> find_marking_point(SteadyQueue& queue, const Saturation& saturation,
                                               int pipeline_frames) {
  // With several trials, one stall of the switch cannot decide the result.
  constexpr int min_trials = 5;
  constexpr double max_frames = 300'000;
  // An average that is slower than the queue falls only a little while the queue drains. One that
  // is far slower does not even fall below kmax, and looks like marking at enqueue.
  const int safe = saturation.safe_depth();
  const bool is_slow = saturation.lag() > safe;
  const bool is_too_slow = saturation.lag() > 8 * safe;
  // The pipeline empties as the last frames enter, which must not take the depth below kmax.
  const int depth =
      std::min(safe + (is_slow ? 0 : std::min(pipeline_frames, safe)), saturation.deepest());
  const int tail_frames = std::max(first_marked_depth(queue.tallies()).value_or(0) / 2, 1);
  const double steady =
      saturation.depth() ? 1 : pool_tallies(queue.tallies(), depth, depth).tally.share().value;
  const double dividing_share = (is_slow ? 0.97 : 0.75) * steady;

  // So few marks would decide nothing.
  constexpr double min_marks = 12;
  if (steady * tail_frames * max_frames < min_marks * (depth + 2 * queue.settling())) return {};

  MarkTally tail;
  double sent = 0;
  for (int trials = 1; sent < max_frames || trials <= min_trials; ++trials) {
    const SteadyQueue::Passages passages = queue.visit(depth);
    if (std::ssize(passages) < tail_frames) return {};
    sent += static_cast<double>(passages.size());
    for (auto at = passages.end() - tail_frames; at != passages.end(); ++at) tail.add(at->marked);
    if (trials < min_trials) continue;
    const Estimate share = tail.share();
    if (share.high < dividing_share) return MarkingPoint::dequeue;
    if (share.value <= dividing_share || share.low <= steady / 2) continue;
    // A switch that marks at dequeue by a stale depth marks the last frames too. It gives itself
    // away by marking the first, which entered a queue that had long been empty.
    queue.marks_when_empty(queue.settling());
    const SteadyQueue::Passages again = queue.visit(depth);
    const auto head_marks =
        std::ranges::count_if(again | std::views::take(tail_frames), &SteadyQueue::Passage::marked);
    if (static_cast<double>(head_marks) > std::max(steady * tail_frames / 4, 1.0))
      return MarkingPoint::dequeue;
    return is_too_slow ? std::nullopt : std::optional(MarkingPoint::enqueue);
  }
  return {};
}

}  // namespace rocelab
