// Two ways to time the cut period. They are for a sender that cuts at the ticks of a free-running
// timer, where the same CNPs do not always cause the same number of cuts.

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// A cut may have to wait for the next CNP, so these CNPs are dense.
constexpr Duration dense_gap = 200ns;

/// Whether two neighbouring steps are single cuts. Cuts that are too close to tell apart form a
/// curve, which noise also breaks into steps, but only into ones that barely exceed the noise.
bool are_sharp_cuts(const RateStep& first, const RateStep& second, Duration noise) {
  const Duration apart = second.likely - first.likely;
  return std::ranges::all_of(std::array{first, second}, [&](const RateStep& step) {
    return step.is_decrease() && 2 * step.width() < apart &&
           scaled(apart, 1 - step.after.rate() / step.before.rate()) > 16 * noise;
  });
}

/// Returns the mean spacing of the longest series of evenly spaced cuts, if it has three or more.
std::optional<Sample> cut_spacing(const std::vector<RateStep>& steps, Duration noise) {
  std::optional<Sample> best;
  std::int64_t most = 1;
  for (auto first = steps.begin(); first != steps.end(); ++first) {
    for (auto last = first + 1; last != steps.end() && are_sharp_cuts(last[-1], *last, noise);
         ++last) {
      const std::int64_t periods = last - first;
      const Duration mean = (last->likely - first->likely) / periods;
      if (std::chrono::abs(last->likely - last[-1].likely - mean) > mean / 20 + dense_gap) break;
      if (periods <= most) continue;
      most = periods;
      const Duration error = (first->width() + last->width()) / (2 * periods);
      best = {mean - error, mean + error, {evidence_of(first->latest), evidence_of(last->latest)}};
    }
  }
  return best;
}

/// Returns in how many of 12 trials two CNPs that are `gap` apart cause two cuts. Each trial is
/// watched for `watch` after its first cut is due.
int count_double_cuts(Sender& sender, Duration gap, Duration watch) {
  int count = 0;
  for (int index = 0; index < 12; ++index) {
    Trial trial(sender, {});
    trial.send_cnps(trial.start(), gap, gap);
    const double rate =
        trial.lowest_rate(trial.start(), trial.start() + sender.max_delay + watch, 16us);
    count += rate < sender.full_rate * sender.share * (1 - (1 - sender.share) / 4) ? 1 : 0;
  }
  return count;
}

/// Returns the range of the delays from CNP to cut, over the cuts that led to a steady rate.
Duration range_of_crossings(const std::vector<Cut>& cuts) {
  Duration least = Duration::max();
  Duration most{};
  for (const Cut& cut : cuts) {
    if (!cut.is_steady) continue;
    least = std::min(least, cut.crossing + cut.error);
    most = std::max(most, cut.crossing - cut.error);
  }
  return most > least ? most - least : Duration();
}

/// Returns the interquartile range of the delays from CNP to cut, over the same cuts.
Duration interquartile_range(const std::vector<Cut>& cuts) {
  std::vector<Duration> delays;
  for (const Cut& cut : cuts) {
    if (cut.is_steady) delays.push_back(cut.crossing);
  }
  std::ranges::sort(delays);
  return delays[delays.size() * 3 / 4] - delays[delays.size() / 4];
}

}  // namespace

std::optional<Measurement> time_cut_period(Sender& sender) {
  const Tolerance tolerance = sender.rig.tolerance(trait::sender_cut_period);
  std::vector<Sample> samples;
  for (Duration span = 60us; span < 4ms && samples.size() < 5;) {
    Trial trial(sender, {.mtu = 256, .phase = spread_fraction(samples.size())});
    const Time end = trial.send_cnps(trial.start(), span, dense_gap) + sender.max_delay;
    trial.stream().watch_until(end);
    const std::vector<StreamFrame> bursts = trial.bursts(trial.start() + sender.min_delay - 10us);
    const std::vector<Frames> runs = steady_runs(bursts, sender.noise);
    if (std::optional<Sample> sample =
            cut_spacing(steps_between(runs, bursts, sender.noise), sender.noise))
      samples.push_back(std::move(*sample));
    else
      span += span / 2;
  }
  if (samples.size() < 3) return {};
  std::ranges::sort(samples, {}, &Sample::middle);
  Sample& middle = samples[samples.size() / 2];
  if (samples[samples.size() - 2].middle() - samples[1].middle() > tolerance.at(middle.middle()))
    return {};
  // A NIC that ignores early CNPs, and takes only one each `cnp_gap`, cuts up to that much later.
  return time_between(middle.low - cnp_gap, middle.middle(), middle.high,
                      std::move(middle.evidence));
}

/// A lone CNP waits for the next tick, so the delays of first cuts fill a range of one period.
std::optional<Measurement> cut_period_from_delays(Sender& sender, std::vector<Cut> cuts) {
  // A limiter that applies a new rate only to whole bursts adds a burst to the range.
  const auto whole_bursts = std::ranges::count_if(cuts, [](const Cut& cut) {
    return std::chrono::abs(cut.first_gap - cut.crossing - cut.burst) < cut.burst / 10;
  });
  const Cut first = cuts.front();
  const bool may_add_burst = 4 * whole_bursts > 3 * std::ssize(cuts);
  const Duration rough = range_of_crossings(cuts);
  if (rough < 1200ns) return {};
  // Check that a timer causes the varying delay. With a timer, two CNPs cause two cuts far more
  // often when they are over a period apart than when they are close. Other causes have no such
  // effect.
  const int far_double_cuts = count_double_cuts(sender, rough * 3 / 2, 3 * rough);
  if (far_double_cuts < 5 || count_double_cuts(sender, rough / 5, 3 * rough) > far_double_cuts - 4)
    return {};

  // The range of n samples falls short of the period by 2/n of it on average, and by 14/n once in
  // 100,000 times.
  const Tolerance tolerance = sender.rig.tolerance(trait::sender_cut_period);
  const auto wanted = static_cast<std::size_t>(8 * ratio(rough, tolerance.at(rough)));
  for (std::size_t index = cuts.size(); index < wanted; ++index) {
    if (const auto cut = watch_cut(sender, spread_fraction(index), 2 * sender.max_delay + 20us))
      cuts.push_back(*cut);
  }
  const auto count = static_cast<double>(std::ranges::count_if(cuts, &Cut::is_steady));
  const Duration range = range_of_crossings(cuts);
  const Duration added = may_add_burst ? first.burst : Duration();
  const Duration likely = scaled(range, 1 + 2 / count) - (added > first.frame ? added : Duration());
  sender.max_delay += scaled(range, 1 + 2 / count) - rough;
  // The middle half of evenly spread delays fills half of their range. If it fills much less, some
  // other delay or a few misread cuts have widened that range.
  const Duration middle = interquartile_range(cuts);
  const bool is_even = 5 * middle > 2 * range;
  const Measurement ranged =
      time_between(is_even ? range - added - 2 * first.error : middle, likely,
                   scaled(range, 1 + 14 / count) + 4 * first.error, first.share.evidence);
  // Timing the cuts directly is more precise, but a token bucket shifts each cut by a different
  // amount. So use that result only if it agrees with the range.
  const std::optional<Measurement> timed = time_cut_period(sender);
  return timed && timed->interval.overlaps(ranged.interval) ? *timed : ranged;
}

}  // namespace rocelab::dcqcn
