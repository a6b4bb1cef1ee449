#include <algorithm>
#include <cmath>

#include "mechanisms/ecn/probe/mark_sampler.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

using namespace trait;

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

  MarkingFit refit() const { return fit_marking(sampler_.counts()); }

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
  bool spend(Effort& effort, double low, double high, double frames) {
    constexpr int max_rounds = 120;
    if (effort.rounds >= max_rounds || effort.frames >= budget_.per_trait) return false;
    frames = std::clamp(frames, budget_.min_per_sample, budget_.max_per_sample);
    effort = {effort.rounds + 1, effort.frames + frames};
    sampler_.sample(low, high, frames);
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
    return spend(kmin_effort_, fit_.kmin.low + inset, fit_.kmin.low + inset, 4 / (slope() * inset));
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
    found[switch_ecn_point] = point_of(sampler_.point());
    for (auto& [trait, measurement] : found) measurement.evidence = sampler_.evidence();
    found[switch_ecn_pmax].curve = curve;
    if (is_step() && !knows_pmax()) found[switch_ecn_pmax] = pmax_of_threshold(curve);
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

}  // namespace

Fingerprint fit_red_curve(Rig& rig, MarkSampler& sampler) {
  sampler.scan_depths();
  if (sampler.counts().by_depth().empty())
    throw Unmeasurable("the queue was never steady; give the tester a processor of its own");
  if (!sampler.counts().any_marked())
    return unmarked_up_to(sampler.counts().deepest(), sampler.evidence());
  return MarkingSearch(rig, sampler).run();
}

}  // namespace rocelab
