#include "probing/switch_queue.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "common/quantiles.hpp"
#include "probing/experiment.hpp"
#include "probing/pausable_class.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// Half of the shortest PFC watchdog time that a switch can have. A longer pause is interrupted so
/// that no watchdog trips, and each interruption lets one frame out.
constexpr Duration max_unbroken_pause = 5ms;

Duration times(std::size_t count, Duration gap) { return gap * static_cast<std::int64_t>(count); }

std::size_t wire_bytes_of(std::uint32_t size) { return ethernet::wire_bytes(size - ethernet::fcs); }

std::vector<Time> arrivals_of(const SwitchTrial& trial) {
  std::vector<Time> arrivals;
  for (const TrialFrame& frame : trial.frames) {
    if (frame.arrived) arrivals.push_back(*frame.arrived);
  }
  return arrivals;
}

/// Returns the typical gap between the arrivals from `first` on. It is the median over eight
/// stretches, so a few stalls of the switch do not lengthen it.
Duration typical_arrival_gap(const std::vector<Time>& arrivals, std::size_t first) {
  const std::size_t stretch = std::max<std::size_t>((arrivals.size() - 1 - first) / 8, 1);
  std::vector<Duration> spans;
  for (std::size_t end = first + stretch; end < arrivals.size(); end += stretch)
    spans.push_back(arrivals[end] - arrivals[end - stretch]);
  return median(spans) / static_cast<std::int64_t>(stretch);
}

}  // namespace

SwitchQueue::SwitchQueue(SwitchPath& path)
    : path_(path), uses_pfc_(use_pausable_class(path)), drain_rate_(path.rig().port(1).rate()) {
  if (uses_pfc_) {
    const SwitchTrial paused = path.send_one_paused();
    resume_delay_ = paused.frames.front().arrived.value_or(paused.pause_end) - paused.pause_end +
                    ethernet::first_to_last_bit(ethernet::shortest, drain_rate_);
  }
  measure_drain();
  const std::uint32_t size = path.sizes().largest;
  // Without PFC, a queue forms only if the egress port is at least 5% slower than the tester.
  if (!uses_pfc_ && drain_gap(size) < path.min_gap(size) * 21 / 20) throw NeedsSlowEgress();
}

/// Measures the drain rate, in case the egress port is shaped to less than its link's rate. A
/// shaper lets an initial burst through, so only the second half of a long burst is timed.
void SwitchQueue::measure_drain() {
  const std::uint32_t size = path_.sizes().largest;
  path_.send(1024, path_.begin(size), path_.min_gap(size));
  const std::vector<Time> arrivals = arrivals_of(path_.finish());
  const std::size_t half = arrivals.size() / 2;
  if (half < 2) throw Unmeasurable("the switch lost nearly all of a burst");
  const Duration span = arrivals.back() - arrivals[arrivals.size() - 1 - half];
  const Duration link_gap = std::max(drain_gap(size), path_.min_gap(size));
  const Duration error = path_.transit().high - path_.transit().low;
  // The port counts as shaped if it is over 2% slower than the links, beyond the timing error.
  if (span <= times(half, link_gap) * 51 / 50 + error) return;
  // A stall lengthens the span too. An operating system bunches arrivals, so it gets no such test.
  if (path_.rig().capabilities().precise_timestamps &&
      typical_arrival_gap(arrivals, half) <= link_gap * 51 / 50)
    return;
  drain_rate_ = Rate::of({half * wire_bytes_of(size)}, span);
}

void SwitchQueue::learn_drain_gap(const SwitchTrial& trial) {
  std::vector<Time> arrivals = arrivals_of(trial);
  std::erase_if(arrivals, [&](Time time) { return time <= trial.pause_end + resume_delay_; });
  const std::size_t half = arrivals.size() / 2;
  if (half < 2) return;
  const Duration span = arrivals.back() - arrivals[arrivals.size() - 1 - half];
  Rig& rig = path_.rig();
  const Duration gap = drain_gap(trial.size);
  const Duration error = gap / 4 + 2 * rig.port(1).resolution() + rig.lag().receiving;
  if (std::chrono::abs(span - times(half, gap)) > error)
    drain_gaps_[trial.size] = span / static_cast<std::int64_t>(half);
}

Duration SwitchQueue::drain_gap(std::uint32_t size) const {
  const auto learnt = drain_gaps_.find(size);
  return learnt == drain_gaps_.end() ? drain_rate_.time_of(wire_bytes_of(size)) : learnt->second;
}

Time SwitchQueue::send_paused(std::size_t depth, std::size_t extra_frames, std::uint32_t size,
                              Duration gap, Duration drain_delay) {
  const auto interruptions =
      static_cast<std::size_t>(times(depth, gap) / std::max(max_unbroken_pause - gap, gap));
  // Each interruption takes two more pause frames, which count as two engine commands each.
  const Time from = path_.begin(size, 8 + 4 * interruptions);
  const Time start = from + SwitchPath::pause_reaction + resume_delay_;
  const Time last_queued =
      start + times(depth + interruptions - 1, gap) +
      ethernet::first_to_last_bit(size - ethernet::fcs, path_.rig().port(0).rate());
  const Time release = last_queued + path_.transit().usual + drain_delay - resume_delay_;
  // The interruptions divide the pause into equal parts.
  const Duration part = (release - from) / static_cast<std::int64_t>(interruptions + 1);
  for (std::size_t index = 0; index < interruptions; ++index)
    path_.pause_egress(from + times(index, part), from + times(index + 1, part));
  path_.pause_egress(from + times(interruptions, part), release);
  path_.send(depth + interruptions + extra_frames, start, gap);
  return release;
}

std::size_t SwitchQueue::frames_to_overload(std::size_t depth, std::uint32_t size) const {
  // One frame enters every `min_gap` and one leaves every `out_gap`, so each frame that is sent
  // deepens the queue by (out_gap - min_gap) / out_gap of a frame.
  const Duration out_gap = drain_gap(size);
  return static_cast<std::size_t>(times(depth, out_gap) / (out_gap - path_.min_gap(size))) + 1;
}

SwitchTrial SwitchQueue::fill(std::size_t frames, std::uint32_t size) {
  const Duration gap = path_.min_gap(size);
  if (!uses_pfc_) {
    path_.send(frames_to_overload(frames, size), path_.begin(size), gap);
    return path_.finish();
  }
  const SwitchPath::TransitTime transit = path_.transit();
  send_paused(frames, 0, size, gap, transit.high - transit.usual + SwitchPath::pause_reaction);
  return path_.finish();
}

SwitchTrial SwitchQueue::fill_until_drop(std::uint32_t size) {
  for (const std::uint64_t divisor : {64, 8, 3}) {
    SwitchTrial trial = fill(max_depth.count / divisor / size, size);
    if (trial.lost_any()) return trial;
  }
  return fill(max_depth.count / size, size);
}

// Departures are scheduled half a gap after arrivals, so that no timestamp error can swap their
// order and make the depth uncertain.
SwitchTrial SwitchQueue::hold_depth(std::size_t high, std::size_t low, std::size_t count,
                                    std::uint32_t size, std::optional<Duration> transit) {
  const Duration out_gap = drain_gap(size);
  const Duration min_gap = path_.min_gap(size);
  // The tester must be able to send at the drain rate, to within 1%.
  if (min_gap > out_gap * 101 / 100) {
    throw OutOfReach(
        fmt::format("a steady queue needs the tester to match its drain rate of {}; raise "
                    "tester.max_rate, or shape the switch's egress port",
                    to_text(drain_rate_)));
  }
  // Send more slowly than the queue drains, by enough to lose `high - low` frames over `count`.
  const Duration gap =
      std::max(out_gap + times(high - low, out_gap) / static_cast<std::int64_t>(count), min_gap);
  if (uses_pfc_) {
    const Duration usual = path_.transit().usual;
    send_paused(high, count, size, gap, gap / 2 + transit.value_or(usual) - usual);
  } else {
    const std::size_t burst = frames_to_overload(high, size);
    const Time start = path_.begin(size);
    path_.send(burst, start, min_gap);
    path_.send(count, start + times(burst - high, out_gap) + out_gap / 2, gap);
  }
  return path_.finish();
}

}  // namespace rocelab
