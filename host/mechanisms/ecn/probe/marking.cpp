#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "mechanisms/ecn/probe/mark_sampler.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

using namespace trait;

/// Converts an estimate of a depth, widened by `error` and rounded outwards to whole bytes.
Measurement depth_of(const Estimate& estimate, double error) {
  const auto bytes = [](double count) { return with_magnitude(Bytes(), count); };
  return {.value = bytes(estimate.value),
          .interval = {bytes(std::floor(estimate.low - error)),
                       bytes(std::ceil(estimate.high + error))}};
}

Measurement share_of(const Estimate& estimate) {
  constexpr double scale = 10'000;
  return {.value = Share{std::round(estimate.value * scale) / scale},
          .interval = {Share{std::floor(estimate.low * scale) / scale},
                       Share{std::ceil(estimate.high * scale) / scale}}};
}

/// Refines a fit of the marking curve by adaptive sampling. Each round picks a parameter that is
/// still too uncertain, samples the depth that says most about it, and fits again. The search ends
/// when every interval is within its tolerance or has used up its budget.
///
/// The "ramp" is the part of the curve from kmin to kmax. `fit_.top_share` is the share of frames
/// marked at the greatest depth that is known to be on the ramp.
class MarkingSearch {
 public:
  MarkingSearch(Rig& rig, MarkSampler& sampler)
      : rig_(rig), sampler_(sampler), budget_(sampler.budget()), fit_(refit()) {}

  Fingerprint run() {
    while (seek_kmax() || seek_ramp() || seek_pmax() || seek_kmin()) fit_ = refit();
    return report();
  }

 private:
  /// The sampling that has been spent on one goal.
  struct Effort {
    int rounds = 0;
    double frames = 0;
  };

  MarkingFit refit() const {
    return fit_marking(sampler_.counts(), !rig_.capabilities().exact_queue_accounting);
  }

  /// Returns the widest acceptable interval. If one this wide contains the true value, both of its
  /// ends are within the tolerance.
  double allowed_width(Trait trait, const Estimate& estimate) const {
    return 0.95 * rig_.tolerance(trait).at(estimate.low);
  }
  /// The rise in marking probability per byte of depth.
  double slope() const {
    return fit_.top_share.value / std::max(fit_.kmax.low - fit_.kmin.low, 1.0);
  }

  /// The `knows_` functions say whether an interval is narrow enough. Kmin's will be widened by
  /// `kmin_error` at both ends, so up to half of its allowed width is kept free for that.
  bool knows_kmin() const {
    const double max_width = allowed_width(switch_ecn_kmin, fit_.kmin);
    return fit_.kmin.width() <= std::max(max_width - 2 * fit_.kmin_error, max_width / 2);
  }
  bool knows_kmax() const { return fit_.kmax.width() <= allowed_width(switch_ecn_kmax, fit_.kmax); }
  bool knows_pmax() const { return fit_.pmax.width() <= allowed_width(switch_ecn_pmax, fit_.pmax); }
  /// Whether depths are so uncertain that the top of the ramp cannot be told from its lower parts.
  bool blurs_ramp() const { return fit_.kmax_error > (fit_.kmax.low - fit_.kmin.high) / 8; }
  /// Whether kmin and kmax are so close that the ramp is a step, which has no pmax.
  bool is_step() const {
    const auto value_of = [&](Trait trait) -> std::optional<Value> {
      if (trait == switch_ecn_kmin) return depth_of(fit_.kmin, fit_.kmin_error).interval.low;
      if (trait == switch_ecn_kmax) return depth_of(fit_.kmax, 0).interval.high;
      return {};
    };
    return why_hidden(switch_ecn_pmax, value_of).has_value();
  }
  /// Whether pmax is uncertain because the ramp may continue past the deepest unmarked frame.
  bool ramp_may_continue() const {
    return !knows_pmax() && !is_step() &&
           fit_.pmax.high - fit_.top_share.high > allowed_width(switch_ecn_pmax, fit_.pmax) / 8;
  }
  /// Whether the ramp may end beyond the deepest queue that the tester could build.
  bool ramp_may_exceed_queue() const {
    return fit_.kmax.high > sampler_.counts().deepest() + fit_.kmax_error &&
           !(knows_kmax() && knows_pmax());
  }

  /// Samples depths from `low` to `high`, and charges that to `effort`. Returns false if the budget
  /// is used up. The `seek_` functions likewise return whether they sampled.
  bool spend(Effort& effort, double low, double high, double frames, bool allow_short = false) {
    constexpr int max_rounds = 120;
    if (effort.rounds >= max_rounds || effort.frames >= budget_.per_trait) return false;
    frames = std::clamp(frames, budget_.min_per_sample, budget_.max_per_sample);
    effort = {effort.rounds + 1, effort.frames + frames};
    sampler_.sample(low, high, frames, allow_short);
    return true;
  }

  /// Samples across kmax's interval. If the ramp may end beyond the deepest queue, it first samples
  /// that depth.
  bool seek_kmax() {
    if (knows_kmax() && !ramp_may_continue()) return false;
    const double deepest = sampler_.counts().deepest();
    if (ramp_may_exceed_queue() && capacity_effort_.rounds < 2)
      return spend(capacity_effort_, deepest, deepest, 2 * budget_.min_per_sample);
    const double end = std::min(fit_.kmax.high, deepest);
    // Stop at 8 bytes, plus three times the error of the depths.
    const double min_width = 8 + 3 * fit_.kmax_error;
    return end - fit_.kmax.low > min_width && kmax_effort_.rounds < 20 &&
           spend(kmax_effort_, fit_.kmax.low, end, budget_.min_per_sample);
  }

  /// Looks for a ramp that has not shown yet. It samples just below kmax, where even a shallow or
  /// short ramp marks the most, with enough frames to expect eight marks.
  bool seek_ramp() {
    return !fit_.saw_ramp && !(is_step() && knows_kmin()) && ramp_effort_.rounds < 3 &&
           spend(ramp_effort_, depth_below_kmax(), depth_below_kmax(), 8 / fit_.top_share.value);
  }

  /// Samples just below kmax, where the share of marked frames is closest to pmax.
  bool seek_pmax() {
    const double max_width = allowed_width(switch_ecn_pmax, fit_.pmax);
    // Pmax's interval is that of `top_share`, plus what the ramp may rise beyond that depth.
    // Sampling here narrows only the first part, which gets at least half of the allowed width.
    const double target_width =
        std::max(max_width - (fit_.pmax.high - fit_.top_share.high), max_width / 2);
    if (!fit_.saw_ramp || knows_pmax() || is_step() || fit_.top_share.width() <= target_width)
      return false;
    // Estimate how many more frames narrow the interval to `target_width`. The interval is 7.5
    // standard deviations wide, so a given width takes 7.5^2 * variance / width^2 frames.
    const double variance = fit_.top_share.value * (1 - fit_.top_share.value);
    const double more_frames =
        56 * variance *
        (1 / (target_width * target_width) - 1 / std::pow(fit_.top_share.width(), 2));
    return pmax_effort_.rounds < 12 &&
           spend(pmax_effort_, depth_below_kmax(), depth_below_kmax(), 1.1 * more_frames);
  }

  /// Samples inside kmin's interval. A mark there lowers the upper bound, and enough frames without
  /// a mark raise the lower bound.
  bool seek_kmin() {
    const bool slope_matters = ramp_may_continue() && !ramp_may_exceed_queue();
    if (!fit_.saw_ramp || (knows_kmin() && !slope_matters)) return false;
    if (fit_.kmin.width() < 8 + fit_.kmin_error) return false;
    // Sample 70% of the way up the interval, with enough frames to expect four marks if kmin is at
    // its lower end.
    const double inset = 0.7 * fit_.kmin.width();
    return spend(kmin_effort_, fit_.kmin.low + inset, fit_.kmin.low + inset, 4 / (slope() * inset),
                 true);
  }

  double depth_below_kmax() const { return fit_.kmax.low - 1.5 * fit_.kmax_error; }

  Fingerprint report() const {
    const Curve curve = sampler_.counts().curve();
    if (fit_.misfit > rig_.tolerance(switch_ecn_pmax).at(0.0)) {
      throw Unmeasurable(
          "the share of frames that are marked does not rise with depth as RED's does",
          Absence::unknown_behaviour, curve);
    }
    Fingerprint found{{switch_ecn_kmin, depth_of(fit_.kmin, fit_.kmin_error)},
                      {switch_ecn_kmax, depth_of(fit_.kmax, 0)},
                      {switch_ecn_pmax, share_of(fit_.pmax)}};
    const std::optional<MarkingPoint> point = sampler_.point();
    found[switch_ecn_point] =
        point ? Measurement::exactly(choice_named(
                    switch_ecn_point, point == MarkingPoint::enqueue ? "enqueue" : "dequeue"))
              : Measurement::failed("the marks fit enqueue and dequeue marking equally well");
    for (auto& [trait, measurement] : found) measurement.evidence = sampler_.evidence();
    found[switch_ecn_pmax].curve = curve;
    if (ramp_may_exceed_queue() && sampler_.lacks_headroom()) {
      found[switch_ecn_kmax] = found[switch_ecn_pmax] = Measurement::failed(
          "hidden, because the queue has no headroom and is full before every frame is marked",
          Absence::hidden, curve);
    } else if (is_step() && !knows_pmax()) {
      found[switch_ecn_pmax] = Measurement::failed(
          "hidden, because switch.ecn_kmin and switch.ecn_kmax are within two frames",
          Absence::hidden, curve);
    } else if (rig_.max_lateness() && (!knows_kmax() || blurs_ramp())) {
      found[switch_ecn_pmax] =
          Measurement::failed("too coarse a clock to find the top of the ramp; use a card",
                              Absence::unreachable, curve);
    }
    return found;
  }

  Rig& rig_;
  MarkSampler& sampler_;
  MarkSampler::Budget budget_;
  MarkingFit fit_;
  Effort capacity_effort_;
  Effort kmax_effort_;
  Effort ramp_effort_;
  Effort pmax_effort_;
  Effort kmin_effort_;
};

/// Holds the queue at chosen depths, and fits RED's marking curve to the ECN marks.
Fingerprint measure_marking(Rig& network_switch) {
  SwitchPath path(network_switch);
  const std::unique_ptr<MarkSampler> sampler = network_switch.capabilities().precise_timestamps
                                                   ? make_timed_sampler(path)
                                                   : make_window_sampler(path);
  sampler->scan_depths();
  if (sampler->counts().by_depth().empty())
    throw Unmeasurable("the queue was never steady; give the tester a processor of its own");
  if (sampler->counts().any_marked()) return MarkingSearch(network_switch, *sampler).run();

  // The tester's single port is paused, or its frames are dropped, at a depth that several ports
  // together could exceed. So no marks mean "never" only if the queue passed the largest ecn_kmin.
  const Value deepest = with_magnitude(Bytes(), sampler->counts().deepest());
  const bool passed_max_kmin = deepest >= declaration(switch_ecn_kmin).range.high;
  const Measurement unmeasured = Measurement::failed(
      fmt::format("no frame was marked in a queue of {}, the deepest that one port could build",
                  to_text(switch_ecn_kmin, deepest)),
      Absence::unreachable);
  return {{switch_ecn_kmin, passed_max_kmin ? Measurement::exactly(Beyond{}, sampler->evidence())
                                            : Measurement::at_least(deepest, sampler->evidence())},
          {switch_ecn_kmax, unmeasured},
          {switch_ecn_pmax, unmeasured},
          {switch_ecn_point, unmeasured}};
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
