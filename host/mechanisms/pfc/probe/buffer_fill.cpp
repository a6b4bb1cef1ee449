#include "mechanisms/pfc/probe/buffer_fill.hpp"

#include <algorithm>

#include "mechanisms/pfc/probe/boundary_search.hpp"
#include "probing/experiment.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {
namespace {

/// The longest unbroken pause: half of the shortest PFC watchdog time that a switch can have. A
/// longer fill is paused in parts, so that no watchdog fires. About one frame leaves between two
/// parts.
constexpr Duration longest_pause_part = 5ms;
/// Each part takes two of the engine's waiting commands.
constexpr std::int64_t max_pause_parts = Port::max_waiting / 2 - 8;
/// How long a filled queue rests, so that a switch that checks its thresholds rarely can pause.
constexpr Duration rest_after_fill = 5 * SwitchPath::pause_reaction;

/// The time from the tester's pause frame to the switch's response that the cables account for.
Duration cable_round_trip(const SwitchPath& path) {
  return std::max(std::min(2 * path.rig().cable_delay(), path.transit().low), Duration::zero());
}

BufferFill deepen_fill(SwitchPath& path, std::uint32_t size, std::size_t frames,
                       bool stops_at_xoff) {
  const std::size_t max_frames = SwitchQueue::max_depth.count / size;
  for (;; frames *= 3) {
    BufferFill fill = fill_while_paused(path, {size, std::min(frames, max_frames)});
    if (frames >= max_frames || fill.trial.lost_any() || (stops_at_xoff && fill.trial.xoff_at))
      return fill;
  }
}

}  // namespace

BufferFill fill_while_paused(SwitchPath& path, const BufferFillPlan& plan) {
  constexpr Duration reaction = SwitchPath::pause_reaction;
  const bool has_reverse = plan.reverse_frames > 0;
  // Short frames are sent no more often than long ones, which every switch can keep up with.
  const Duration fastest = path.min_gap(path.sizes().largest);
  // Spread the fill over several times the switch's latency, so that few frames are in its pipeline
  // at once. The switch may count frames there but not in its egress FIFO, so a faster fill could
  // briefly cross the threshold and trigger XOFF.
  const auto frames = static_cast<std::int64_t>(plan.frames);
  const Duration gap = std::max(fastest, 8 * path.latency() / frames);
  const Duration reverse_time = has_reverse
                                    ? fastest * static_cast<std::int64_t>(plan.reverse_frames) +
                                          path.latency() + rest_after_fill
                                    : Duration::zero();
  const Duration fill_time = reaction + reverse_time + gap * frames;
  const std::int64_t parts = std::min(fill_time / longest_pause_part + 1, max_pause_parts);

  // Each pause of each port is two frames, which count as two engine commands each.
  const Time from = path.begin(plan.size, static_cast<std::size_t>(16 + 8 * parts));
  if (has_reverse) path.send_reverse(plan.reverse_frames, from + reaction, fastest);
  path.send(plan.frames, from + reaction + reverse_time, gap);
  const auto pause = [&](Time start, Time end) {
    path.pause_egress(start, end);
    if (has_reverse) path.pause_reverse(start, end);
  };
  Time pause_start = from;
  for (std::int64_t part = 1; part < parts; ++part) {
    const Time end = from + fill_time / parts * part;
    pause(pause_start, end);
    pause_start = end + path.rig().port(1).rate().time_of(path.sizes().largest / 2);
  }
  Time release = from + fill_time + path.latency() + rest_after_fill;
  if (plan.drain_time > Duration::zero()) {
    pause(pause_start, release);
    pause_start = release += plan.drain_time;
  }
  release += plan.dwell_time;
  pause(pause_start, release);

  BufferFill fill{.trial = path.finish(),
                  .held_until = release + cable_round_trip(path) - reaction / 2};
  const std::size_t depth = fill.trial.arrived_after(fill.held_until);
  fill.depth = {depth, depth};
  fill.reverse_depth = static_cast<std::size_t>(std::ranges::count_if(
      fill.trial.reverse.arrivals, [&](Time arrival) { return arrival > fill.held_until; }));
  return fill;
}

BufferFill fill_until_xoff(SwitchPath& path, std::uint32_t size) {
  constexpr std::size_t first_frames = 256;
  return deepen_fill(path, size, first_frames, /*stops_at_xoff=*/true);
}

BufferFill fill_until_overflow(SwitchPath& path, std::uint32_t size, std::size_t frames) {
  return deepen_fill(path, size, frames, /*stops_at_xoff=*/false);
}

XoffThreshold find_xoff_threshold(const std::function<BufferFill(std::size_t)>& fill,
                                  std::size_t enough, const std::vector<std::size_t>& guesses) {
  XoffThreshold found{.depth = {0, enough}};
  search_for_boundary(0, enough + 1, guesses, [&](std::size_t frames) {
    const BufferFill filled = fill(frames);
    const SwitchTrial& trial = filled.trial;
    if (!trial.xoff_at) {
      found.depth.low = std::max(found.depth.low, filled.depth.low);
      return false;
    }
    // Without headroom, the frame that triggers XOFF may itself be dropped.
    found.depth.high = std::min(found.depth.high, filled.depth.high + (trial.lost_any() ? 1 : 0));
    found.frames = frames;
    found.reverse_depth = filled.reverse_depth;
    found.evidence = {trial.sent_evidence(trial.frames.size() - 1),
                      {false, "pause", Psn(), *trial.xoff_at}};
    return true;
  });
  if (found.frames == 0 || found.depth.low > found.depth.high)
    throw Unmeasurable("the pause threshold moves; keep the switch's other ports idle");
  return found;
}

// The search starts from two guesses: the frames that had reached the switch's queue when it sent
// XOFF, and those that had reached its port. They are only guesses, because a switch may count a
// frame at any stage of its pipeline.
XoffThreshold find_xoff_threshold(SwitchPath& path, const SwitchTrial& paused) {
  const auto sent_before_xoff = [&](Duration lead) {
    return static_cast<std::size_t>(std::ranges::count_if(
        paused.frames,
        [&](const TrialFrame& frame) { return frame.sent + lead <= paused.xoff_at; }));
  };
  return find_xoff_threshold(
      [&](std::size_t frames) {
        return fill_while_paused(path, {paused.size, frames, paused.reverse.sent});
      },
      // The spare frames make up for any that leave between the parts of a pause.
      paused.frames.size() + 2,
      {sent_before_xoff(path.transit().low), sent_before_xoff(cable_round_trip(path))});
}

}  // namespace rocelab
