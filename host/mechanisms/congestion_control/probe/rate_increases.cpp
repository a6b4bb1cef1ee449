// Measures how a sender's rate recovers after a cut.
//
// A DCQCN sender keeps a target rate, and each increase moves the current rate halfway to it. The
// first few increases (fast recovery) leave the target alone. Later ones (additive increase) first
// raise the target by a fixed step.

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

// A timeout: 1.1 times the largest increase_period that a sender can have.
constexpr Duration increase_period_timeout = 5500us;
/// The threshold above which the target counts as having grown, in bit/s. It is half the smallest
/// additive_step that a sender can have.
constexpr double min_growth_bps = 2.5e6;
/// How many increases after a cut are searched for the first additive one.
constexpr std::size_t max_increases = 10;

/// Returns the index of the second increase that DCQCN's timer caused, given that `steps[0]` is the
/// cut. The byte counter may add increases in between. The timer's first two are recognised because
/// they and the cut are evenly spaced, to within the timing error plus 0.5%.
std::optional<std::size_t> second_timer_increase(const std::vector<RateStep>& steps) {
  for (std::size_t second = 2; second < steps.size(); ++second) {
    for (std::size_t first = 1; first < second; ++first) {
      const Duration first_gap = steps[first].middle() - steps[0].middle();
      const Duration second_gap = steps[second].middle() - steps[first].middle();
      const Duration error = steps[0].width() + steps[first].width() + steps[second].width();
      if (std::chrono::abs(second_gap - first_gap) <= error + first_gap / 200) return second;
    }
  }
  return {};
}

/// Whether the second increase is about half the size of the first, as in DCQCN's fast recovery.
bool is_halving(const RateStep& first, const RateStep& second) {
  const double ratio =
      (second.after.rate() - second.before.rate()) / (first.after.rate() - first.before.rate());
  return !first.is_decrease() && ratio > 0.3 && ratio < 0.8;
}

/// How much one increase raised the target rate, in bit/s. The target cannot be observed, but it
/// equals twice the new rate minus the old.
struct Growth {
  double size = 0;
  /// The standard error of `size`.
  double error = 0;
  /// The target reached the full rate, which may have limited its growth.
  bool capped = false;
  std::vector<Evidence> evidence;
};

/// Runs trials that lower the sender's target rate with CNPs, and then infer the target's growth at
/// each increase from the steady rates before and after it.
class TargetRateWatcher {
 public:
  TargetRateWatcher(Rig& sender, const Cuts& cuts, Duration cut_period, Duration increase_period)
      : sender_(sender), cuts_(cuts), cut_period_(cut_period), increase_period_(increase_period) {}

  /// Picks the first CNP pattern that leaves the target room to grow. If none does, it ends with
  /// `bursts`, which is why that is listed twice.
  void choose_pattern() {
    for (const CnpPattern pattern :
         {CnpPattern::bursts, CnpPattern::singly, CnpPattern::deferred, CnpPattern::bursts}) {
      pattern_ = pattern;
      trials_.clear();
      trials_.push_back(run_trial());
      if (const std::optional<Growth>& last = trials_[0].back(); last && !last->capped) return;
    }
  }

  /// Returns the target's growth at one increase of one trial, both counted from zero, and runs
  /// more trials if needed. Returns nothing if that trial does not show it.
  std::optional<Growth> growth(std::size_t trial, std::size_t increase) {
    while (trials_.size() <= trial) trials_.push_back(run_trial());
    return increase < trials_[trial].size() ? trials_[trial][increase] : std::nullopt;
  }
  const Curve& curve() const { return curve_; }

 private:
  /// Ways to lower the target. `bursts` makes several cuts in each round, and goes lowest. `singly`
  /// makes one cut in each round, for a sender that lowers its target at every cut and would become
  /// too slow to measure. `deferred` makes just two cuts, as close together as possible, for a
  /// sender whose increases almost undo each cut.
  enum class CnpPattern : std::uint8_t { bursts, singly, deferred };

  /// Lowers the target, because a step of a few Mb/s is easier to measure at a low rate. A cut that
  /// follows an increase sets the target to the current rate, so each round of cuts and one
  /// increase roughly halves the target. Returns the time of the last cut, expressed as the time of
  /// a CNP that would have caused it without deferral.
  Time lower_target(SenderStream& stream) {
    Time at = sender_.port(0).earliest(/*commands=*/24);
    if (pattern_ == CnpPattern::deferred) {
      stream.send_cnps(at, cut_period_ / 2);
      return stream.await_sent(at).first_bit + cut_period_;
    }
    // Stop at a rate that still leaves this many frames, of 338 wire bytes each, between increases.
    constexpr double frames_per_period = 100;
    const double period_s = std::chrono::duration<double>(increase_period_).count();
    const double lowest_rate = frames_per_period * 338 * 8 / period_s;
    // Each round halves the target, so count the halvings from the first cut down to that rate.
    const int rounds = std::clamp(static_cast<int>(std::log2(cuts_.cut_rate / lowest_rate)), 1, 6);
    // A burst lasts about 100 us, and from 1 to 50 cut periods.
    const Duration burst = pattern_ == CnpPattern::singly
                               ? Duration()
                               : std::clamp<std::int64_t>(100us / cut_period_, 1, 50) * cut_period_;
    // The silence after a burst is long enough for one increase, and for the next cut to be
    // allowed.
    const Duration silence = std::max(increase_period_ * 7 / 5 + burst / 20, cut_period_ * 21 / 20);
    for (int round = 0; round < rounds; ++round, at += burst + silence)
      stream.send_cnps(at, std::max(burst - cut_period_ / 2, Duration()));
    // Delay the last CNP by one of 32 amounts, up to 5% of the increase period. Alpha, the rates
    // and their timestamp errors then differ between trials, and average out.
    at += increase_period_ * static_cast<std::int64_t>(trials_.size() % 32) / 640;
    stream.send_cnps(at);
    return stream.await_sent(at).first_bit;
  }

  std::vector<std::optional<Growth>> run_trial() {
    SenderStream stream(sender_, {});
    stream.settle();
    const Time cnp = lower_target(stream);
    const Duration noise = stream.noise();
    const Duration spread = cuts_.max_reaction - cuts_.min_reaction;
    // Fits the rate between two times after the last cut. Returns nothing if it is not steady
    // there.
    const auto steady = [&](Duration from, Duration until) -> std::optional<RateFit> {
      // Leave out the frames near each end, where the rate may be changing: the reaction time
      // varies, and the increase period is known only to about 1%.
      const Duration guard =
          spread / 2 + increase_period_ / 100 + std::max(until, increase_period_) / 100;
      stream.watch_until(cnp + cuts_.min_reaction + until);
      auto frames = frames_between(stream.frames(), cnp + cuts_.max_reaction + from + guard,
                                   cnp + cuts_.min_reaction + until - guard);
      if (frames.size() < 4 || RateFit(frames.subspan(1)).jitter() > noise) return {};
      return RateFit(frames.subspan(1));
    };

    // Three successive steady rates. The increase being measured lies between `current` and `next`.
    std::optional<RateFit> previous = steady(-increase_period_ / 4, {});
    std::optional<RateFit> current = steady({}, increase_period_);
    std::vector<std::optional<Growth>> growths;
    for (std::int64_t increase = 1; growths.size() < max_increases; ++increase) {
      const std::optional<RateFit> next =
          steady(increase * increase_period_, (increase + 1) * increase_period_);
      std::optional<Growth>& growth = growths.emplace_back();
      if (previous && current && next) {
        // The growth is the new target, 2 * next - current, minus the old target. That is 2 *
        // current - previous, except at the first increase, where it is `previous`: the rate before
        // the cut. Collecting the terms gives `weight` and the sign.
        const double weight = increase == 1 ? 1 : 3;
        const double target = 2 * next->rate() - current->rate();
        growth = {.size = 2 * next->rate() - weight * current->rate() +
                          (increase == 1 ? -1 : 1) * previous->rate(),
                  .error = std::hypot(2 * next->error(noise), weight * current->error(noise),
                                      previous->error(noise)),
                  .evidence = {{true, "CNP", Psn(), cnp}, evidence_of(stream.frames().back())}};
        // Comparisons here and below allow five standard errors.
        growth->capped = target + 5 * growth->error > cuts_.full_rate * (1 - 1e-4);
        if (growth->capped || growth->size > min_growth_bps + 5 * growth->error) break;
      }
      previous = std::exchange(current, next);
    }
    if (trials_.empty()) curve_ = rate_curve(stream.frames(), cnp);
    return growths;
  }

  Rig& sender_;
  const Cuts& cuts_;
  Duration cut_period_;
  Duration increase_period_;
  CnpPattern pattern_ = CnpPattern::bursts;
  /// The target's growth, indexed by trial and then by increase.
  std::vector<std::vector<std::optional<Growth>>> trials_;
  Curve curve_;
};

Unmeasurable unlike_dcqcn(const TargetRateWatcher& watcher) {
  return Unmeasurable("the sender's target rate does not grow in steps as DCQCN's does",
                      Absence::unknown_behaviour, watcher.curve());
}

/// Measures the target's growth at one increase, over several trials. `precise` means that a
/// single trial is accurate enough. Returns nothing if the trials show no growth.
std::optional<Measurement> read_growth(TargetRateWatcher& watcher, std::size_t increase,
                                       bool precise, const Tolerance& tolerance) {
  std::size_t trial = 0;
  const auto read = [&]() -> Reading {
    for (int tries = 0; tries < 8; ++tries) {
      const std::optional<Growth> growth = watcher.growth(trial++, increase);
      if (!growth || growth->capped) continue;
      // A small error is included in the bounds, at four standard errors. A large one varies
      // between trials, so the scatter of the readings already accounts for most of it.
      const double sigmas = 16 * growth->error < tolerance.at(growth->size) ? 4 : 0.25;
      return {growth->size - sigmas * growth->error, growth->size + sigmas * growth->error,
              growth->evidence};
    }
    throw unlike_dcqcn(watcher);
  };
  if (precise) return read_three_or_until_tight(Rate(), read, tolerance);

  std::vector<Reading> readings;
  while (readings.size() < 8) readings.push_back(read());
  if (magnitude(median_of(Rate(), readings).value.value_or(Rate())) < min_growth_bps) return {};
  // The watcher keeps its trials, so starting again sends nothing that was already sent.
  trial = 0;
  return read_until_tight(Rate(), [&] { return std::vector{read()}; }, tolerance);
}

}  // namespace

Measurement measure_increase_period(Rig& sender, const Cuts& cuts) {
  // Short frames cost more to process, and are needed only to time a slow stream precisely.
  const std::uint32_t mtu = cuts.cut_rate < 40e9 ? 256 : 1024;
  const auto trial = [&]() -> Reading {
    SenderStream stream(sender, {.mtu = mtu});
    stream.settle();
    const Time at = sender.port(0).earliest(/*commands=*/3);
    stream.send_cnps(at);
    const std::vector<RateStep> steps =
        watch_steps(stream, at + cuts.max_reaction, 2 * increase_period_timeout,
                    [](const std::vector<RateStep>& found) {
                      return second_timer_increase(found).has_value();
                    });
    const std::optional<std::size_t> second = second_timer_increase(steps);
    if (!second || !steps[0].is_decrease() || !is_halving(steps[1], steps[2])) {
      throw Unmeasurable(
          "after a cut the sender's rate does not recover in regular, halving steps, so its "
          "congestion control is not DCQCN",
          Absence::unknown_behaviour, rate_curve(stream.frames(), at));
    }
    return reading_of(spacing(steps[0], steps[*second], 2, sender));
  };
  return read_three_or_until_tight(Duration(), trial,
                                   sender.tolerance(trait::sender_increase_period));
}

Measurement measure_additive_step(Rig& sender, const Cuts& cuts, Duration cut_period,
                                  Duration increase_period) {
  const Tolerance tolerance = sender.tolerance(trait::sender_additive_step);
  TargetRateWatcher watcher(sender, cuts, cut_period, increase_period);
  watcher.choose_pattern();
  // Fast recovery leaves the target alone, so the first increase that raises it is additive.
  for (std::size_t increase = 0; increase < max_increases; ++increase) {
    // One trial is often enough to rule an increase out, at five standard errors.
    const std::optional<Growth> pilot = watcher.growth(0, increase);
    // The first increase needs the rate before the cut, which may be too brief to measure.
    if (increase == 0 && (!pilot || pilot->size < min_growth_bps + 5 * pilot->error)) continue;
    if (pilot && pilot->capped) {
      return Measurement::failed(
          "hidden, because the sender's cuts are too shallow and rare to keep its target rate "
          "below the full rate",
          Absence::hidden);
    }
    if (pilot && pilot->size + 5 * pilot->error < min_growth_bps) continue;

    // Precise means that four standard errors take up less than a quarter of the tolerance.
    const bool precise = pilot && 16 * pilot->error < tolerance.at(pilot->size);
    if (std::optional<Measurement> step = read_growth(watcher, increase, precise, tolerance))
      return *step;
  }
  throw unlike_dcqcn(watcher);
}

}  // namespace rocelab::dcqcn
