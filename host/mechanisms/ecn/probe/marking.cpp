#include <algorithm>
#include <cmath>

#include "mechanisms/ecn/probe/depth_offsets.hpp"
#include "mechanisms/ecn/probe/mark_sampler.hpp"
#include "mechanisms/ecn/probe/marking_point.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

using namespace trait;

/// Sweeps the queue through all of its depths, and not only those that the searches chose. This
/// gives the raw curve, and tests the searches' assumption that the share of marks rises with
/// depth.
MarkTallies sweep_curve(SteadyQueue& queue, const Saturation& saturation, MarkingPoint point) {
  const int depth = std::min(saturation.safe_depth() * 5 / 4, saturation.deepest());
  MarkTallies swept;
  for (const SteadyQueue::MarkSample& frame :
       queue.sweep(depth, std::max({4096, 2 * depth, 8 * queue.settling_frames()})))
    swept[point == MarkingPoint::enqueue ? frame.enqueue_depth : frame.dequeue_depth].add(
        frame.marked);
  return swept;
}

Curve curve_in_bytes(const MarkTallies& swept, const SteadyQueue& queue) {
  MarkCounts counts;
  for (const MarkTallies* tallies : {&swept, &queue.tallies()}) {
    for (const auto& [depth, tally] : *tallies) {
      if (depth <= swept.rbegin()->first)
        counts.add({static_cast<double>(depth) * queue.size()}, {tally.frames(), tally.marks()});
    }
  }
  return counts.curve();
}

/// Measures pmax again with shorter frames, for a ramp so steep that one long frame changes the
/// probability noticeably. Shorter frames can hold the queue closer to kmax. They are not used for
/// kmin or kmax, since they may fill buffer cells less well, but pmax is the same for them. The new
/// result is used only if it agrees with the `coarse` one.
Estimate refine_pmax(SwitchPath& path, SwitchQueue& queue, const CurveBounds& coarse,
                     double pmax_width) {
  const SwitchPath::Sizes sizes = path.sizes();
  const double wanted = sizes.largest * max_unseen_rise / coarse.unseen_rise / 2;
  const std::uint32_t size =
      sizes.smallest + static_cast<std::uint32_t>(std::max(wanted - sizes.smallest, 0.0)) / 4 * 4;
  try {
    SteadyQueue steady(path, queue, size);
    Saturation saturation(steady, static_cast<int>(1.1 * coarse.kmax.high * sizes.largest / size));
    if (!saturation.depth()) return coarse.pmax;
    const CurveBounds fine = search_curve(steady, saturation, {.pmax_width = pmax_width});
    const bool agrees = fine.pmax.low <= coarse.pmax.high && coarse.pmax.low <= fine.pmax.high;
    const bool is_better =
        fine.family == CurveBounds::Family::ramp && fine.unseen_rise < coarse.unseen_rise;
    return agrees && is_better ? fine.pmax : coarse.pmax;
  } catch (const Unmeasurable&) {
    // The switch or the tester may be unable to keep up with short frames.
    return coarse.pmax;
  }
}

Fingerprint report_bounds(CurveBounds bounds, double frame_bytes, const Curve& curve) {
  const auto in_bytes = [&](const Estimate& frames) {
    return depth_of({std::max(frames.low, 0.0) * frame_bytes, frames.value * frame_bytes,
                     frames.high * frame_bytes},
                    0);
  };
  // Keep the values valid for a twin: kmin at most kmax, and pmax within its trait's range.
  bounds.kmin.value = std::min(bounds.kmin.value, bounds.kmax.value);
  bounds.kmin.low = std::min(bounds.kmin.low, bounds.kmin.value);
  bounds.pmax.value = std::max(bounds.pmax.value, magnitude(switch_ecn_pmax.range.low).value_or(0));
  bounds.pmax.high = std::max(bounds.pmax.high, bounds.pmax.value);

  Fingerprint found{{switch_ecn_kmin, in_bytes(bounds.kmin)},
                    {switch_ecn_kmax, in_bytes(bounds.kmax)},
                    {switch_ecn_pmax, share_of(bounds.pmax)}};
  found[switch_ecn_pmax].curve = curve;
  if (bounds.family == CurveBounds::Family::threshold)
    found[switch_ecn_pmax] = pmax_of_threshold(curve);
  if (bounds.family == CurveBounds::Family::open_ramp)
    found[switch_ecn_kmax] = Measurement::at_least(found[switch_ecn_kmax].interval.low);
  return found;
}

/// Holds the queue at chosen depths by sending as fast as it drains, and counts the marks.
Fingerprint measure_by_holding(SwitchPath& path) {
  Rig& rig = path.rig();
  SwitchQueue queue(path);
  const FullQueue full = overflow_queue(path, queue);
  SteadyQueue steady(path, queue, path.sizes().largest);
  Saturation saturation(steady, full.depth);
  if (!first_marked_depth(steady.tallies()))
    return unmarked_up_to((saturation.deepest() + 1.0) * steady.size(), steady.evidence());

  const Tolerance kmin_tolerance = rig.tolerance(switch_ecn_kmin);
  // Shorter frames are not tried on a polling core, which cannot keep up with them. Nor are they
  // tried if jitter dominates, since its error is the same number of bytes at any frame size.
  const CurveGoals goals{.kmin = kmin_tolerance,
                         .pmax_width = 0.95 * rig.tolerance(switch_ecn_pmax).at(0.0),
                         .may_refine = !rig.max_lateness() && steady.depth_error().deeper < 1};
  CurveBounds bounds = search_curve(steady, saturation, goals);
  const std::optional<MarkingPoint> point =
      find_marking_point(steady, saturation, full.pipeline_frames);
  const MarkTallies swept = sweep_curve(steady, saturation, point.value_or(MarkingPoint::dequeue));
  if (swept.empty()) throw Unmeasurable("the switch lost nearly all frames of a draining queue");
  const Curve curve = curve_in_bytes(swept, steady);

  if (bounds.family == CurveBounds::Family::ramp && bounds.unseen_rise > max_unseen_rise &&
      goals.may_refine)
    bounds.pmax = refine_pmax(path, queue, bounds, goals.pmax_width);
  if (point) {
    const double size = steady.size();
    assume_usual_counting(bounds.kmin, *point,
                          0.99 * kmin_tolerance.at(bounds.kmin.low * size) / size);
    allow_for_offsets(bounds, *point, full, saturation);
  }

  Fingerprint found = report_bounds(bounds, steady.size(), curve);
  if (marks_fall_with_depth(swept)) {
    found[switch_ecn_kmax] = found[switch_ecn_pmax] =
        Measurement::failed("the switch marks fewer frames in a deep queue than in a shallower one",
                            Absence::unknown_behaviour, curve);
  } else if (bounds.family == CurveBounds::Family::open_ramp && full.lacks_headroom) {
    found[switch_ecn_kmax] = found[switch_ecn_pmax] = Measurement::failed(
        "hidden, because the queue has no headroom and is full before every frame is marked",
        Absence::hidden, curve);
  } else if (bounds.family == CurveBounds::Family::open_ramp && rig.max_lateness()) {
    // A core that runs late cannot keep the buffer quite full, so kmax may yet lie within it.
    found[switch_ecn_kmax] = found[switch_ecn_pmax] = Measurement::failed(
        "the deepest queue that the tester's core could hold did not mark every frame; use a card",
        Absence::unreachable, curve);
  }
  // An interval for kmax that is wider than this comes from the tester's own jitter, and is
  // useless.
  constexpr double max_interval_bytes = 500e3;
  if (rig.max_lateness() &&
      (bounds.kmax.high - bounds.kmax.low) * steady.size() > max_interval_bytes) {
    found[switch_ecn_kmin] = found[switch_ecn_kmax] = found[switch_ecn_pmax] = Measurement::failed(
        "the tester's core could not hold the queue at a steady depth; use a card",
        Absence::unreachable, curve);
  }
  found[switch_ecn_point] = point_of(point);
  for (auto& [trait, measurement] : found) {
    if (measurement.value) measurement.evidence = steady.evidence();
  }
  return found;
}

Fingerprint measure_marking(Rig& network_switch) {
  SwitchPath path(network_switch);
  if (network_switch.capabilities().precise_timestamps) return measure_by_holding(path);
  return fit_red_curve(network_switch, *make_window_sampler(path));
}

}  // namespace

std::vector<Experiment> ecn_experiments() {
  return {{.traits = {trait::switch_ecn_kmin, trait::switch_ecn_kmax, trait::switch_ecn_pmax,
                      trait::switch_ecn_point},
           .perform = measure_marking,
           .traffic = "The tester fills a queue until it drops, by pause frames if it may, or else "
                      "by overload."}};
}

}  // namespace rocelab
