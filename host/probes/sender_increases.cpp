// How a sender's rate comes back after a cut.

#include <algorithm>
#include <cmath>

#include "probes/sender_dcqcn.hpp"

namespace rocelab::dcqcn {
namespace {

// A tenth more than the top of the trait's range.
constexpr Duration longest_increase_period = 5500us;
/// Half the least additive step in its range, in bit/s.
constexpr double least_growth = 2.5e6;
/// How many fast steps are waited out.
constexpr std::size_t most_steps = 10;

/// The timer's second increase is as far from its first as that is from the cut. A byte counter's
/// increases fall in between.
std::optional<std::size_t> second_by_timer(const std::vector<Step>& steps) {
  for (std::size_t second = 2; second < steps.size(); ++second) {
    for (std::size_t first = 1; first < second; ++first) {
      const Duration before = steps[first].middle() - steps[0].middle();
      const Duration after = steps[second].middle() - steps[first].middle();
      const Duration blur = steps[0].width() + steps[first].width() + steps[second].width();
      if (std::chrono::abs(after - before) <= blur + before / 200) return second;
    }
  }
  return {};
}

/// DCQCN's increases each go half of the way to a target.
bool halves(const Step& first, const Step& second) {
  const double ratio =
      (second.after.rate() - second.before.rate()) / (first.after.rate() - first.before.rate());
  return !first.down() && ratio > 0.3 && ratio < 0.8;
}

/// How much one increase raised the target, which is twice the new rate less the old.
struct Growth {
  double size = 0;
  double error = 0;
  /// The target reached the full rate, and so may have been kept from growing more.
  bool capped = false;
  std::vector<Evidence> evidence;
};

class TargetWatcher {
 public:
  TargetWatcher(Rig& sender, const Cuts& cuts, Duration cut_period, Duration increase_period)
      : sender_(sender), cuts_(cuts), cut_period_(cut_period), period_(increase_period) {}

  /// Finds a way of cutting after which the target can be seen to grow, or else keeps the first.
  void choose_cuts() {
    for (const Cutting way :
         {Cutting::bursts, Cutting::singly, Cutting::deferred, Cutting::bursts}) {
      way_ = way;
      trials_.clear();
      trials_.push_back(play());
      if (const std::optional<Growth>& last = trials_[0].back(); last && !last->capped) return;
    }
  }

  /// Of the given increase after a cut, in the given trial. Empty if that trial does not show it.
  std::optional<Growth> growth(std::size_t trial, std::size_t increase) {
    while (trials_.size() <= trial) trials_.push_back(play());
    return increase < trials_[trial].size() ? trials_[trial][increase] : std::nullopt;
  }
  const Curve& curve() const { return curve_; }

 private:
  /// Bursts go lowest, but leave nothing to see of a sender whose every cut lowers the target.
  /// Where increases all but undo each cut, only the earliest possible second cut leaves the target
  /// room.
  enum class Cutting : std::uint8_t { bursts, singly, deferred };

  /// A cut that follows an increase makes the rate the target, so each round of cuts and one
  /// increase halves that. The lower it is, the more a few Mb/s show. Returns the time of a CNP
  /// that would make the last cut at once.
  Time lower_target(Outflow& flow) {
    Time at = sender_.port(0).earliest(24);
    if (way_ == Cutting::deferred) {
      flow.notify(at, cut_period_ / 2);
      return flow.sent_from(at).first_bit + cut_period_;
    }
    constexpr double frames_in_a_period = 100;
    const double period_s = std::chrono::duration<double>(period_).count();
    const double enough = frames_in_a_period * 338 * 8 / period_s;
    const int rounds = std::clamp(static_cast<int>(std::log2(cuts_.cut_rate / enough)), 1, 6);
    const Duration cutting =
        way_ == Cutting::singly
            ? Duration()
            : std::clamp<std::int64_t>(100us / cut_period_, 1, 50) * cut_period_;
    const Duration quiet = std::max(period_ * 7 / 5 + cutting / 20, cut_period_ * 21 / 20);
    for (int round = 0; round < rounds; ++round, at += cutting + quiet)
      flow.notify(at, std::max(cutting - cut_period_ / 2, Duration()));
    // Alpha then differs a little in each trial, and so do the rates and their stamps' errors.
    at += period_ * static_cast<std::int64_t>(trials_.size() % 32) / 640;
    flow.notify(at);
    return flow.sent_from(at).first_bit;
  }

  std::vector<std::optional<Growth>> play() {
    Outflow flow(sender_, {});
    flow.settle();
    const Time cnp = lower_target(flow);
    const Duration noise = flow.noise();
    const Duration spread = cuts_.slowest - cuts_.quickest;
    // The steady rate of a stretch of time after the last cut.
    const auto steady = [&](Duration from, Duration until) -> std::optional<Slope> {
      const Duration guard = spread / 2 + period_ / 100 + std::max(until, period_) / 100;
      flow.watch_until(cnp + cuts_.quickest + until);
      auto beats = beats_between(flow.beats(), cnp + cuts_.slowest + from + guard,
                                 cnp + cuts_.quickest + until - guard);
      if (beats.size() < 4 || Slope(beats.subspan(1)).roughness() > noise) return {};
      return Slope(beats.subspan(1));
    };

    std::optional<Slope> before = steady(-period_ / 4, {});
    std::optional<Slope> now = steady({}, period_);
    std::vector<std::optional<Growth>> growths;
    for (std::int64_t increase = 1; growths.size() < most_steps; ++increase) {
      const std::optional<Slope> next = steady(increase * period_, (increase + 1) * period_);
      std::optional<Growth>& growth = growths.emplace_back();
      if (before && now && next) {
        // The rate before the cut is the target that the first increase starts from.
        const double weight = increase == 1 ? 1 : 3;
        const double target = 2 * next->rate() - now->rate();
        growth = {.size = 2 * next->rate() - weight * now->rate() +
                          (increase == 1 ? -1 : 1) * before->rate(),
                  .error = std::hypot(2 * next->error(noise), weight * now->error(noise),
                                      before->error(noise)),
                  .evidence = {{true, "CNP", Psn(), cnp}, evidence_of(flow.beats().back())}};
        growth->capped = target + 5 * growth->error > cuts_.full_rate * (1 - 1e-4);
        if (growth->capped || growth->size > least_growth + 5 * growth->error) break;
      }
      before = std::exchange(now, next);
    }
    if (trials_.empty()) curve_ = rate_curve(flow.beats(), cnp);
    return growths;
  }

  Rig& sender_;
  const Cuts& cuts_;
  Duration cut_period_;
  Duration period_;
  Cutting way_ = Cutting::bursts;
  std::vector<std::vector<std::optional<Growth>>> trials_;
  Curve curve_;
};

}  // namespace

Measurement measure_increase_period(Rig& sender, const Cuts& cuts) {
  // Short frames cost more to take, and are needed only to time a slow stream.
  const std::uint32_t mtu = cuts.cut_rate < 40e9 ? 256 : 1024;
  const auto trial = [&]() -> Reading {
    Outflow flow(sender, {.mtu = mtu});
    flow.settle();
    const Time at = sender.port(0).earliest(3);
    flow.notify(at);
    const std::vector<Step> steps = watch_steps(
        flow, at + cuts.slowest, 2 * longest_increase_period,
        [](const std::vector<Step>& found) { return second_by_timer(found).has_value(); });
    const std::optional<std::size_t> second = second_by_timer(steps);
    if (!second || !steps[0].down() || !halves(steps[1], steps[2])) {
      throw Unmeasurable(
          "after a cut its rate does not come back by halves at even times, so its congestion "
          "control is not DCQCN",
          Absence::unknown_behaviour, rate_curve(flow.beats(), at));
    }
    auto [low, high, evidence] = spacing(steps[0], steps[*second], 2, sender);
    return {static_cast<double>(low.count()), static_cast<double>(high.count()),
            std::move(evidence)};
  };
  return read_sparingly(Duration(), trial, sender.tolerance(Trait::sender_increase_period));
}

namespace {

Unmeasurable unlike_dcqcn(const TargetWatcher& watcher) {
  return Unmeasurable("its target rate does not grow in steps as DCQCN's does",
                      Absence::unknown_behaviour, watcher.curve());
}

/// The growth of the target at one increase. Empty if more trials show that there is none.
std::optional<Measurement> read_step(TargetWatcher& watcher, std::size_t increase, bool precise,
                                     const Tolerance& tolerance) {
  std::size_t trial = 0;
  const auto read = [&]() -> Reading {
    for (int tries = 0; tries < 8; ++tries) {
      const std::optional<Growth> growth = watcher.growth(trial++, increase);
      if (!growth || growth->capped) continue;
      // Errors too wide to state in full differ from trial to trial, and so show in the spread.
      const double stated = 16 * growth->error < tolerance.at(growth->size) ? 4 : 0.25;
      return {growth->size - stated * growth->error, growth->size + stated * growth->error,
              growth->evidence};
    }
    throw unlike_dcqcn(watcher);
  };
  const Reading rough = read();
  trial = 0;
  if (!precise) {
    std::vector<Reading> some{rough};
    for (++trial; some.size() < 8;) some.push_back(read());
    if (magnitude(median_of(Rate(), some).value.value_or(Rate())) < least_growth) return {};
    trial = 0;
    return read_until_tight(Rate(), [&] { return std::vector{read()}; }, tolerance);
  }
  return read_sparingly(Rate(), read, tolerance);
}

}  // namespace

Measurement measure_additive_step(Rig& sender, const Cuts& cuts, Duration cut_period,
                                  Duration increase_period) {
  const Tolerance tolerance = sender.tolerance(Trait::sender_additive_step);
  TargetWatcher watcher(sender, cuts, cut_period, increase_period);
  watcher.choose_cuts();
  // The fast steps leave the target alone, and the first one that raises it is the additive one.
  for (std::size_t increase = 0; increase < most_steps; ++increase) {
    const std::optional<Growth> first = watcher.growth(0, increase);
    // The rate before the cut does not always last long enough to be read.
    if (increase == 0 && (!first || first->size < least_growth + 5 * first->error)) continue;
    if (first && first->capped) {
      return Measurement::failed(
          "hidden, because its cuts are too shallow and rare to keep its target below the full "
          "rate",
          Absence::hidden);
    }
    if (first && first->size + 5 * first->error < least_growth) continue;

    const bool precise = first && 16 * first->error < tolerance.at(first->size);
    if (std::optional<Measurement> step = read_step(watcher, increase, precise, tolerance))
      return *step;
  }
  throw unlike_dcqcn(watcher);
}

}  // namespace rocelab::dcqcn
