#include "mechanisms/congestion_control/probe/target_rate.hpp"

#include <algorithm>
#include <cmath>

#include "common/quantiles.hpp"
#include "common/random.hpp"

namespace rocelab::dcqcn {
namespace {

constexpr std::size_t max_rounds = 14;

/// Chooses the MTU for the trials. Short frames give more timestamps in each period, but cost more
/// to process, and do not help if the sender sends them in bursts.
std::uint32_t mtu_for(const Sender& sender, Duration period) {
  if (period >= 1ms) return 4096;
  return period >= 250us || sender.burst_frames > 4 ? 1024 : 256;
}

}  // namespace

TargetLowerer::TargetLowerer(Sender& sender, const Increases& increases, const CutPeriod& cuts)
    : sender_(sender),
      increases_(increases),
      period_(increases.timer.value_or(increases.first_after)),
      cut_period_(time_of(cuts.period).value_or(std::min<Duration>(period_ / 3, 50us))),
      defers_(cuts.defers),
      mtu_(mtu_for(sender, period_)) {
  // The bursts that each period must hold for its rate to be read. A free-running timer needs twice
  // as many, since its first increase may come well within a period of the cut.
  const double needed = (sender.burst_frames > 1 ? 4 : 12) * (increases.runs_free ? 2 : 1);
  Duration cnp_duration = std::clamp<Duration>(24 * cut_period_, 100us, 600us);
  double bursts = sender.keeps_state ? HUGE_VAL : bursts_after_rounds();
  const std::size_t frames_limit = sender.frames + 150'000;
  for (int failures = 0;
       failures < 2 && cnp_durations_.size() < max_rounds && bursts > 1.3 * needed;) {
    if (sender.frames > frames_limit && !cnp_durations_.empty() && period_ >= 1ms) break;
    cnp_durations_.push_back(cnp_duration);
    const double now = bursts_after_rounds();
    if (now >= needed && now < 0.93 * bursts) {
      bursts = now;
      continue;
    }
    cnp_durations_.pop_back();
    // If the rate fell too far, try fewer CNPs. That happens if every cut lowers the target.
    if (now < needed && cnp_duration > Duration::zero())
      cnp_duration = cnp_duration > cut_period_ ? cnp_duration / 3 : Duration();
    else
      ++failures;
  }
}

TargetLowerer::LastCuts TargetLowerer::send_rounds(Trial& trial, bool varied) {
  Random random(sender_.trials);
  std::vector<std::int64_t> extra_periods(cnp_durations_.size());
  for (int count = 0; varied && !cnp_durations_.empty() && count < 2; ++count)
    extra_periods[random.next() % cnp_durations_.size()] = random.between(0, 2);
  // The silence lets a deferred cut happen, and then one increase.
  const Duration silence = cut_period_ + period_ + std::min<Duration>(period_ / 5, 60us);
  Time at = trial.start();
  for (std::size_t round = 0; round < cnp_durations_.size(); ++round)
    at = trial.send_cnps(at, cnp_durations_[round]) + silence + extra_periods[round] * period_;

  trial.send_cnps(at);
  // Vary the time between the two CNPs. Alpha, the rates and their timestamp errors then differ
  // between trials, so the errors average out.
  Duration apart = scaled(period_, 1.9 - 0.1 * spread_fraction(sender_.trials));
  if (cut_period_ * 21 / 20 < apart) {
    trial.send_cnps(at + apart);
  } else {
    // Each increase before the second cut raises the rate that becomes the target. So cause that
    // cut as early as the cut period allows.
    apart = defers_ ? cut_period_ : cut_period_ * 21 / 20;
    trial.send_cnps(at + (defers_ ? apart / 2 : apart));
  }
  return {at, at + apart};
}

double TargetLowerer::bursts_after_rounds() {
  Trial trial(sender_, {.mtu = mtu_});
  const Time from = send_rounds(trial, /*varied=*/false).second + sender_.max_delay;
  trial.stream().watch_until(from + period_);
  const Frames frames = trial.frames();
  const std::int64_t frame_bytes = frames[1].bytes - frames[0].bytes;
  const std::int64_t burst_bytes =
      sender_.burst_frames > 1 ? std::max(sender_.burst_bytes, frame_bytes) : frame_bytes;
  const Frames counted = frames_between(frames, from, from + period_);
  return static_cast<double>(std::ssize(counted) * frame_bytes) / static_cast<double>(burst_bytes);
}

bool TargetLowerer::can_predict_increases() const {
  return !increases_.runs_free && sender_.max_delay - sender_.min_delay < period_ / 50 &&
         sender_.noise < 1ns;
}

std::optional<RateFit> TargetLowerer::fit_between(Frames bursts, Time from, Time until) const {
  // The times of the steps are not exact, so the bursts next to them are left out.
  const Duration guard = period_ / 40;
  Frames inside = frames_between(bursts, from + guard, until - guard);
  // Some limiters still send the first frame after a step at its old time.
  if (inside.size() > 6) inside = inside.subspan(1);
  // It takes three bursts to check that a rate was steady, unless the steps' times are known.
  if (inside.size() < (can_predict_increases() ? 2U : 3U) || until - from < period_ / 4) return {};
  return RateFit(inside);
}

/// In a plot of bytes against time, each increase is a bend. So this tries each phase of the timer,
/// and picks the one for which the plot is straightest between the supposed increases.
Time TargetLowerer::find_first_increase(Frames bursts, Time cut, std::size_t increases) const {
  const auto misfit = [&](Time first) {
    double sum = 0;
    for (std::int64_t index = 0; index < static_cast<std::int64_t>(increases); ++index) {
      const Time from = std::max(first + (index - 1) * period_, cut);
      const Frames inside = frames_between(bursts, from, first + index * period_);
      if (inside.size() > 2) sum += std::log(1 + ratio(RateFit(inside).jitter(), sender_.noise));
    }
    return sum;
  };
  const Time expected = cut + period_ + increases_.offset;
  if (can_predict_increases()) return expected;
  // Another phase must be clearly better than the expected one.
  Time best = expected;
  double least = increases_.runs_free ? HUGE_VAL : misfit(expected) - 1;
  constexpr int phases = 64;
  for (int phase = 1; phase <= phases; ++phase) {
    const Time first = cut + period_ / 10 + period_ * phase / phases;
    if (const double score = misfit(first); score < least) {
      least = score;
      best = first;
    }
  }
  return best;
}

Recovery TargetLowerer::watch_recovery(std::size_t increases, bool varied) {
  Trial trial(sender_, {.mtu = mtu_, .phase = spread_fraction(sender_.trials)});
  const LastCuts cnps = send_rounds(trial, varied);
  const Time earliest_cut = cnps.second + sender_.min_delay + increases_.offset;
  const Time cut = cnps.second + sender_.max_delay;
  // Stop early once hyper increase has raised the rate far. The additive steps are over by then,
  // and a fast stream is costly to process.
  const auto rate_after = [&](std::size_t increase) {
    const Time from = cut + static_cast<std::int64_t>(increase) * period_;
    trial.stream().watch_until(from + period_ * 11 / 10);
    return counted_rate(trial.frames(), from, from + period_);
  };
  const double first_rate = rate_after(1);
  for (std::size_t increase = 2; increase <= increases; ++increase) {
    if (rate_after(increase) > 4 * first_rate && increase > 3) increases = increase;
  }
  if (curve_.points.empty()) curve_ = rate_curve(trial.frames(), cnps.second);

  const std::vector<StreamFrame> bursts = trial.bursts(cnps.first);
  const Time first = find_first_increase(bursts, cut, increases);
  // Discard the trial if an increase came so close to the cut that their order is unknown.
  if (increases_.runs_free && first > earliest_cut + period_ * 19 / 20) return {};
  const Time last_increase =
      increases_.runs_free ? first - period_
                           : cnps.first + sender_.max_delay +
                                 (cnps.second - cnps.first - period_ / 20) / period_ * period_;
  std::vector<std::optional<RateFit>> fits{fit_between(bursts, last_increase, earliest_cut),
                                           fit_between(bursts, cut, first)};
  for (std::int64_t index = 0; index < static_cast<std::int64_t>(increases); ++index)
    fits.push_back(fit_between(bursts, first + index * period_, first + (index + 1) * period_));

  // The noise may be larger at this rate than it was after the first cut.
  std::vector<Duration> jitters{sender_.noise};
  for (const std::optional<RateFit>& fit : fits) {
    if (fit) jitters.push_back(fit->jitter());
  }
  std::ranges::sort(jitters);
  const Duration noise = std::max(sender_.noise, jitters[jitters.size() / 3]);
  Recovery recovery{
      .evidence = {{true, "CNP", Psn(), cnps.second}, evidence_of(trial.frames().back())}};
  for (const std::optional<RateFit>& fit : fits) {
    std::optional<Level>& level = recovery.levels.emplace_back();
    if (fit && fit->jitter() <= 2 * noise) level = {fit->rate(), fit->error(noise)};
  }
  recovery.before = recovery.levels.front();
  recovery.levels.erase(recovery.levels.begin());
  return recovery;
}

}  // namespace rocelab::dcqcn
