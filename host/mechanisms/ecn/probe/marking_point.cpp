#include "mechanisms/ecn/probe/marking_point.hpp"

#include <algorithm>
#include <ranges>

namespace rocelab {

// The last frames of a hold enter a deep queue, and leave one that is below kmin. If the switch
// marks at enqueue, they are marked as often as the frames before them, and otherwise far less
// often. The first frames of a hold are no substitute, because a moving average that is still
// rising leaves them unmarked at either point.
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
  // The pipeline empties as the last frames enter. Hold deeper by as much, so that the depth stays
  // above kmax meanwhile.
  const int depth =
      std::min(safe + (is_slow ? 0 : std::min(pipeline_frames, safe)), saturation.deepest());
  const int tail_frames = std::max(first_marked_depth(queue.tallies()).value_or(0) / 2, 1);
  const double steady_share =
      saturation.depth() ? 1 : pool_tallies(queue.tallies(), depth, depth).tally.share().value;
  const double dividing_share = (is_slow ? 0.97 : 0.75) * steady_share;

  // Give up if all the trials together would have too few marks in their last frames to decide.
  constexpr double min_marks = 12;
  if (steady_share * tail_frames * max_frames < min_marks * (depth + 2 * queue.settling_frames()))
    return {};

  MarkTally tail;
  double sent = 0;
  for (int trials = 1; sent < max_frames || trials <= min_trials; ++trials) {
    const SteadyQueue::MarkSamples samples = queue.hold_until_settled(depth);
    if (std::ssize(samples) < tail_frames) return {};
    sent += static_cast<double>(samples.size());
    for (auto at = samples.end() - tail_frames; at != samples.end(); ++at) tail.add(at->marked);
    if (trials < min_trials) continue;
    const Estimate share = tail.share();
    if (share.high < dividing_share) return MarkingPoint::dequeue;
    if (share.value <= dividing_share || share.low <= steady_share / 2) continue;
    // The last frames were marked, which suggests enqueue. But a switch that marks at dequeue by a
    // stale depth marks them too. Only such a switch also marks the first frames of a hold, which
    // enter an empty queue. So keep the queue empty for a while, and check those.
    queue.marks_when_empty(queue.settling_frames());
    const SteadyQueue::MarkSamples again = queue.hold_until_settled(depth);
    const auto head_marks = std::ranges::count_if(again | std::views::take(tail_frames),
                                                  &SteadyQueue::MarkSample::marked);
    if (static_cast<double>(head_marks) > std::max(steady_share * tail_frames / 4, 1.0))
      return MarkingPoint::dequeue;
    return is_too_slow ? std::nullopt : std::optional(MarkingPoint::enqueue);
  }
  return {};
}

}  // namespace rocelab
