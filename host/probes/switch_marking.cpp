#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "probes/experiments.hpp"
#include "probes/switch_sampler.hpp"

namespace rocelab {
namespace {

using enum Trait;

/// Rounded outwards to whole bytes.
Measurement depth_of(const Estimate& estimate, double doubt) {
  const auto bytes = [](double count) { return with_magnitude(Bytes(), count); };
  return {.value = bytes(estimate.value),
          .interval = {bytes(std::floor(estimate.low - doubt)),
                       bytes(std::ceil(estimate.high + doubt))}};
}

Measurement share_of(const Estimate& estimate) {
  constexpr double places = 10'000;
  return {.value = Share{std::round(estimate.value * places) / places},
          .interval = {Share{std::floor(estimate.low * places) / places},
                       Share{std::ceil(estimate.high * places) / places}}};
}

/// Samples wherever the fit is least sure, until every interval is within its tolerance or has had
/// its budget.
class MarkingSearch {
 public:
  MarkingSearch(Rig& rig, MarkSampler& sampler)
      : rig_(rig), sampler_(sampler), budget_(sampler.budget()), fit_(refit()) {}

  Fingerprint run() {
    while (seek_kmax() || seek_ramp() || seek_pmax() || seek_kmin()) fit_ = refit();
    return report();
  }

 private:
  /// What has gone into one trait.
  struct Effort {
    int rounds = 0;
    double frames = 0;
  };

  MarkingFit refit() const { return fit_marking(sampler_.counts(), rig_.live()); }

  /// An interval that holds the truth and is no wider than this has both ends within tolerance.
  double allowed(Trait trait, const Estimate& estimate) const {
    return 0.95 * rig_.tolerance(trait).at(estimate.low);
  }
  double slope() const { return fit_.top.value / std::max(fit_.kmax.low - fit_.kmin.low, 1.0); }
  bool knows_kmin() const {
    const double most = allowed(switch_ecn_kmin, fit_.kmin);
    return fit_.kmin.width() <= std::max(most - 2 * fit_.low_doubt, most / 2);
  }
  bool knows_kmax() const { return fit_.kmax.width() <= allowed(switch_ecn_kmax, fit_.kmax); }
  bool knows_pmax() const { return fit_.pmax.width() <= allowed(switch_ecn_pmax, fit_.pmax); }
  /// A frame's depth is so unsure that those near the top cannot be told from those well below it.
  bool blurs_ramp() const { return fit_.high_doubt > (fit_.kmax.low - fit_.kmin.high) / 8; }
  bool is_step() const {
    const auto value_of = [&](Trait trait) -> std::optional<Value> {
      if (trait == switch_ecn_kmin) return depth_of(fit_.kmin, fit_.low_doubt).interval.low;
      if (trait == switch_ecn_kmax) return depth_of(fit_.kmax, 0).interval.high;
      return {};
    };
    return hiding_of(switch_ecn_pmax, value_of).has_value();
  }
  /// Whether pmax is unsure because the ramp may go on past the deepest unmarked frame.
  bool ramp_may_go_on() const {
    return !knows_pmax() && !is_step() &&
           fit_.pmax.high - fit_.top.high > allowed(switch_ecn_pmax, fit_.pmax) / 8;
  }
  bool ramp_outruns_queue() const {
    return fit_.kmax.high > sampler_.counts().deepest() + fit_.high_doubt &&
           !(knows_kmax() && knows_pmax());
  }

  bool spend(Effort& effort, double low, double high, double frames, bool many = false) {
    constexpr int most_rounds = 120;
    if (effort.rounds >= most_rounds || effort.frames >= budget_.trait) return false;
    frames = std::clamp(frames, budget_.glance, budget_.dwell);
    effort = {effort.rounds + 1, effort.frames + frames};
    sampler_.dwell(low, high, frames, many);
    return true;
  }

  bool seek_kmax() {
    if (knows_kmax() && !ramp_may_go_on()) return false;
    const double deepest = sampler_.counts().deepest();
    if (ramp_outruns_queue() && at_brim_.rounds < 2)
      return spend(at_brim_, deepest, deepest, 2 * budget_.glance);
    const double end = std::min(fit_.kmax.high, deepest);
    const double finest = 8 + 3 * fit_.high_doubt;
    return end - fit_.kmax.low > finest && on_kmax_.rounds < 20 &&
           spend(on_kmax_, fit_.kmax.low, end, budget_.glance);
  }

  /// A ramp that is faint or short shows best at its top.
  bool seek_ramp() {
    return !fit_.saw_ramp && !(is_step() && knows_kmin()) && on_ramp_.rounds < 3 &&
           spend(on_ramp_, below_top(), below_top(), 8 / fit_.top.value);
  }

  bool seek_pmax() {
    const double most = allowed(switch_ecn_pmax, fit_.pmax);
    const double aim = std::max(most - (fit_.pmax.high - fit_.top.high), most / 2);
    if (!fit_.saw_ramp || knows_pmax() || is_step() || fit_.top.width() <= aim) return false;
    // An interval is 7.5 standard deviations wide.
    const double variance = fit_.top.value * (1 - fit_.top.value);
    const double more = 56 * variance * (1 / (aim * aim) - 1 / std::pow(fit_.top.width(), 2));
    return on_pmax_.rounds < 12 && spend(on_pmax_, below_top(), below_top(), 1.1 * more);
  }

  /// A mark inside the interval lowers its upper end, and enough frames with none raise its lower.
  bool seek_kmin() {
    const bool slope_matters = ramp_may_go_on() && !ramp_outruns_queue();
    if (!fit_.saw_ramp || (knows_kmin() && !slope_matters)) return false;
    if (fit_.kmin.width() < 8 + fit_.low_doubt) return false;
    const double rise = 0.7 * fit_.kmin.width();
    return spend(on_kmin_, fit_.kmin.low + rise, fit_.kmin.low + rise, 4 / (slope() * rise), true);
  }

  double below_top() const { return fit_.kmax.low - 1.5 * fit_.high_doubt; }

  Fingerprint report() const {
    const Curve curve = sampler_.counts().curve();
    if (fit_.misfit > rig_.tolerance(switch_ecn_pmax).at(0.0)) {
      throw Unmeasurable(
          "the share of frames that are marked does not rise with depth as RED's does",
          Absence::unknown_behaviour, curve);
    }
    Fingerprint found{{switch_ecn_kmin, depth_of(fit_.kmin, fit_.low_doubt)},
                      {switch_ecn_kmax, depth_of(fit_.kmax, 0)},
                      {switch_ecn_pmax, share_of(fit_.pmax)}};
    const std::optional<MarkingPoint> point = sampler_.point();
    found[switch_ecn_point] =
        point ? Measurement::exactly(Choice{static_cast<std::size_t>(*point)})
              : Measurement::failed("the marks favoured neither the head of a burst nor its tail");
    for (auto& [trait, measurement] : found) measurement.evidence = sampler_.evidence();
    found[switch_ecn_pmax].curve = curve;
    if (ramp_outruns_queue() && sampler_.lacks_headroom()) {
      found[switch_ecn_kmax] = found[switch_ecn_pmax] = Measurement::failed(
          "hidden, because the queue has no headroom and is full before every frame is marked",
          Absence::hidden, curve);
    } else if (is_step() && !knows_pmax()) {
      found[switch_ecn_pmax] = Measurement::failed(
          "hidden, because switch.ecn_kmin and switch.ecn_kmax are within two frames",
          Absence::hidden, curve);
    } else if (rig_.most_lateness() && (!knows_kmax() || blurs_ramp())) {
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
  Effort at_brim_;
  Effort on_kmax_;
  Effort on_ramp_;
  Effort on_pmax_;
  Effort on_kmin_;
};

}  // namespace

/// Keeps the queue at chosen depths, and fits RED's curve to the marks.
Fingerprint measure_marking(Rig& network_switch) {
  SwitchPath path(network_switch);
  const std::unique_ptr<MarkSampler> sampler =
      network_switch.through_os() ? make_window_sampler(path) : make_timed_sampler(path);
  sampler->survey();
  if (sampler->counts().places().empty())
    throw Unmeasurable("the queue was never steady; give the tester a processor of its own");
  if (sampler->counts().any_marked()) return MarkingSearch(network_switch, *sampler).run();

  // Several ports together can build a deeper queue than the tester's one, which is paused or
  // dropped first. So no mark here means "never" only if the queue went past every usual threshold.
  const Value deepest = with_magnitude(Bytes(), sampler->counts().deepest());
  const bool tried_all = deepest >= declaration(switch_ecn_kmin).range.high;
  const Measurement none = Measurement::failed(
      fmt::format("no frame was marked in a queue of {}, the deepest that one port could build",
                  to_text(switch_ecn_kmin, deepest)),
      Absence::unreachable);
  return {{switch_ecn_kmin, tried_all ? Measurement::exactly(Beyond{}, sampler->evidence())
                                      : Measurement::at_least(deepest, sampler->evidence())},
          {switch_ecn_kmax, none},
          {switch_ecn_pmax, none},
          {switch_ecn_point, none}};
}

}  // namespace rocelab
