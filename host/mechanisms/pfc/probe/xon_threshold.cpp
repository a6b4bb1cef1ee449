#include "mechanisms/pfc/probe/xon_threshold.hpp"

#include <algorithm>

#include "mechanisms/pfc/probe/boundary_search.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

Evidence evidence_of_resume(const SwitchTrial& trial) {
  if (trial.xon_at) return {false, "resume", Psn(), *trial.xon_at};
  return {false, "last pause", Psn(), trial.last_xoff_at};
}

/// The mean time between the frames of a draining queue, which is longer if the port is shaped.
Duration mean_drain_gap(const SwitchPath& path, const BufferFill& fill) {
  Time first = end_of_time;
  Time last;
  for (const TrialFrame& frame : fill.trial.frames) {
    if (!frame.arrived || *frame.arrived <= fill.held_until) continue;
    first = std::min(first, *frame.arrived);
    last = std::max(last, *frame.arrived);
  }
  if (fill.depth.low < 2) return path.min_gap(fill.trial.size);
  return (last - first) / static_cast<std::int64_t>(fill.depth.low - 1);
}

/// How long to hold a depth, to see whether the switch still pauses the tester there. If the switch
/// sends no XON frames, its last pause must have time to expire. One that does send them may decide
/// only when its pause is due for renewal, so it gets the same time, cut short to avoid any
/// watchdog.
Duration dwell_time_for(const SwitchTrial& overflow) {
  constexpr Duration longest_safe = 4ms;
  return (overflow.xon_at ? std::min(overflow.xoff_duration, longest_safe)
                          : overflow.xoff_duration) +
         3 * SwitchPath::pause_reaction;
}

}  // namespace

XonThreshold time_xon_threshold(const SwitchPath& path, const SwitchTrial& overflow) {
  // The longest that a switch is assumed to take from crossing a threshold to sending a PFC frame.
  constexpr Duration max_pfc_delay = 3us;
  const Duration clock_error = 2 * path.rig().port(0).resolution();
  const Time still_pausing = overflow.xon_at.value_or(overflow.last_xoff_at) - max_pfc_delay;
  return {{overflow.arrived_after(overflow.resumed_at() + clock_error),
           overflow.arrived_after(still_pausing)},
          {evidence_of_resume(overflow)}};
}

// Each trial fills the queue past XOFF, lets it drain for a time, and pauses it again. The search
// varies that time. The number of frames that drain need not be exact, because the trial counts
// those that remain, and notes whether the switch ended its pause at that depth.
XonThreshold find_xon_threshold(SwitchPath& path, const BufferFill& overflow,
                                const XoffThreshold& xoff) {
  // The fill goes this far past XOFF, in case the switch cannot be made to let out only a few
  // frames.
  constexpr std::size_t spare_frames = 64;
  // After this many trials, the search no longer insists on a result that is exact to one frame.
  constexpr int usual_trials = 6;
  const std::uint32_t size = overflow.trial.size;
  const std::size_t full_depth = std::min(xoff.depth.high + spare_frames, overflow.depth.high);
  const Duration drain_gap = mean_drain_gap(path, overflow);

  XonThreshold found{{0, xoff.depth.high}, {evidence_of_resume(overflow.trial)}};
  int trials = 0;
  bool kept_pausing = false;
  const auto resumes_after_draining = [&](std::size_t frames) {
    const auto half_gaps = static_cast<std::int64_t>(frames == 0 ? 0 : 2 * frames - 1);
    const BufferFill fill = fill_while_paused(path, {.size = size,
                                                     .frames = xoff.frames + spare_frames,
                                                     .drain_time = drain_gap * half_gaps / 2,
                                                     .dwell_time = dwell_time_for(overflow.trial)});
    if (!fill.trial.xoff_at)
      throw Unmeasurable("the pause threshold moves; keep the switch's other ports idle");
    ++trials;
    if (fill.trial.resumed_at() > fill.held_until) {
      kept_pausing = true;
      found.depth.high = std::min(found.depth.high, fill.depth.high);
      return false;
    }
    found.depth.low = std::max(found.depth.low, fill.depth.low);
    found.evidence = {evidence_of_resume(fill.trial)};
    return true;
  };
  const auto is_close_enough = [&] {
    const auto bytes = [&](std::size_t frames) { return static_cast<double>(frames * size); };
    const double allowed = path.rig().tolerance(trait::switch_pfc_xon).at(bytes(found.depth.low));
    return trials >= usual_trials &&
           bytes(found.depth.high) - bytes(found.depth.low) <= allowed / 2;
  };

  std::vector<std::size_t> guesses;
  if (const std::optional<Time> xon_at = overflow.trial.xon_at)
    guesses.push_back(full_depth - std::min(overflow.trial.arrived_after(*xon_at), full_depth));
  search_for_boundary(0, full_depth + spare_frames, guesses, resumes_after_draining,
                      is_close_enough);
  if (!kept_pausing && resumes_after_draining(0)) {
    throw Unmeasurable("the switch's pause ended although no frame had left its paused queue",
                       Absence::unknown_behaviour);
  }
  if (found.depth.low > found.depth.high && found.depth.high < xoff.depth.high)
    throw Unmeasurable("the resume threshold moves; keep the switch's other ports idle");
  return found;
}

}  // namespace rocelab
