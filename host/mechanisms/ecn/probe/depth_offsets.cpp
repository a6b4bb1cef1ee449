#include "mechanisms/ecn/probe/depth_offsets.hpp"

#include <algorithm>
#include <ranges>

#include "probing/experiment.hpp"

namespace rocelab {

FullQueue overflow_queue(SwitchPath& path, SwitchQueue& queue) {
  const SwitchTrial trial = queue.fill_until_drop(path.sizes().largest);
  const std::vector<QueuedFrame> queued = queued_frames(trial, path.transit());
  const std::size_t capacity = peak_of(queued).low;
  if (capacity < 2) throw OutOfReach("too coarse a clock: the whole queue drains within its error");
  const auto in_headroom = [&](const QueuedFrame& entry) {
    return trial.frames[entry.index].sent + path.transit().usual > trial.xoff_at;
  };
  return {.depth = static_cast<int>(capacity) - 1,
          .lacks_headroom =
              trial.xoff_at && trial.lost_any() && std::ranges::count_if(queued, in_headroom) < 3,
          .paused_burst =
              queue.uses_pfc() ? mark_samples_of(trial, queued) : SteadyQueue::MarkSamples(),
          .pipeline_frames = static_cast<int>(path.latency() / path.min_gap(trial.size) + 1)};
}

void allow_for_offsets(CurveBounds& bounds, MarkingPoint point, const FullQueue& full,
                       const Saturation& saturation) {
  // The most frames that an egress FIFO is assumed to hold. If more escaped marking, the cause is a
  // moving average of the depth.
  constexpr int max_fifo_frames = 8;
  const bool at_dequeue = point == MarkingPoint::dequeue;
  const int fifo = at_dequeue ? std::min(saturation.escaped_frames(), max_fifo_frames) : 0;

  // A switch that counts the frames in its pipeline marks a held queue too early. The paused burst
  // has no such offset, so it then shows unmarked frames beyond the kmax that the holds found.
  // `early` is that difference.
  int deepest_unmarked = 0;
  const int unsettled = at_dequeue ? max_fifo_frames + 2 * saturation.lag() : 0;
  for (const SteadyQueue::MarkSample& frame : full.paused_burst | std::views::drop(unsettled)) {
    if (!frame.marked)
      deepest_unmarked =
          std::max(deepest_unmarked, at_dequeue ? frame.dequeue_depth : frame.enqueue_depth);
  }
  double early = deepest_unmarked + 1 - bounds.kmax.value;
  if (bounds.family == CurveBounds::Family::open_ramp || deepest_unmarked < bounds.kmax.high ||
      early > full.pipeline_frames + max_fifo_frames)
    early = 0;

  for (Estimate* depth : {&bounds.kmin, &bounds.kmax}) {
    depth->low -= fifo;
    depth->high += early;
    // Move the estimate only for marking at dequeue. At enqueue, a moving average that lags behind
    // the burst leaves the same unmarked frames, and the holds' estimate is then correct.
    if (at_dequeue) depth->value += early;
  }
}

void assume_usual_counting(Estimate& kmin, MarkingPoint point, double max_width) {
  const double excess = kmin.width() - max_width;
  if (excess <= 0 || excess > 1) return;
  if (point == MarkingPoint::dequeue) {
    kmin.low = std::min(kmin.low + excess, kmin.value);
  } else {
    kmin.high = std::max(kmin.high - excess, kmin.value);
  }
}

}  // namespace rocelab
