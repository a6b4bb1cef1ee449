#include <cmath>

#include <fmt/core.h>

#include "common/quantiles.hpp"
#include "mechanisms/cnp/probe/cnp_limit.hpp"
#include "mechanisms/cnp/probe/marks.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/samples.hpp"

// Limiters are of two families, and noise upsets a different measurement of each.
//
// A hold-off limiter starts its interval at each CNP, and ignores the marks within it. Its CNPs are
// further apart than the interval, since each waits for a mark. So it is given pairs of marks, and
// the interval is the gap at which half of the second marks draw a CNP.
//
// A periodic limiter defers a mark to the end of the interval, runs on a free-running timer, or has
// a bucket of tokens. Two marks can draw two CNPs at any gap, but a stream of marks draws one CNP
// for each interval. So the time between those CNPs is measured.
namespace rocelab {
namespace {

using std::chrono::nanoseconds;

Duration scaled_by(Duration time, double factor) {
  return Duration(std::llround(static_cast<double>(time.count()) * factor));
}

class IntervalSearch {
 public:
  explicit IntervalSearch(ReceiverLink& link)
      : link_(link), rig_(link.rig()), min_gap_(std::max<Duration>(50ns, link.shortest_gap())) {}

  Measurement measure() {
    const MarkTrial densest = send_stream(min_gap_);
    if (densest.cnps.size() >= densest.marks.size()) return without_limit(densest);
    find_knee();
    // At this gap, a hold-off limiter answers a second mark only by noise. A free-running timer
    // answers over a third of them, and the other periodic limiters answer all.
    constexpr std::uint32_t pairs = 160;
    const Duration short_gap = fraction_of_knee(0.6);
    const bool holds_off = second_cnps(pairs, short_gap) < pairs / 5;
    Measurement interval = holds_off ? search_with_pairs(short_gap) : time_cnps();
    interval.curve = curve_;
    return interval;
  }

 private:
  MarkTrial send_stream(Duration gap) {
    constexpr std::uint32_t marks = 64;
    return send_marks(link_, {0}, marks, gap);
  }

  Duration fraction_of_knee(double fraction) const {
    return std::max(min_gap_, scaled_by(knee_, fraction));
  }

  [[noreturn]] void give_up(const std::string& reason) const {
    const Absence absence = rig_.capabilities().precise_timestamps
                                ? if_device_is_cause(rig_, Absence::unknown_behaviour)
                                : Absence::unreachable;
    throw Unmeasurable(reason, absence, curve_);
  }

  /// The result if even the closest marks all drew a CNP. A slow receiver sees them further apart
  /// than they were sent, so the CNPs' own gap also bounds the interval.
  Measurement without_limit(const MarkTrial& trial) const {
    const Duration shortest = std::get<Duration>(trait::receiver_cnp_interval.range.low);
    if (min_gap_ > shortest) {
      throw OutOfReach(fmt::format("every mark got a CNP, and at {} they cannot be closer than {}",
                                   to_text(link_.max_send_rate()), to_text(min_gap_)));
    }
    const Duration gap = std::max(min_gap_, median(trial.cnp_gaps()));
    if (gap > shortest) give_up("the marks reach the limiter too slowly to show a CNP interval");
    const Duration high = std::chrono::ceil<nanoseconds>(gap + trial.lag.sending);
    return {.value = Duration(), .interval = {Duration(), high}, .evidence = trial.evidence()};
  }

  /// Bisects, on a logarithmic scale, for the gap at which five marks in eight draw a CNP. That is
  /// about the interval of a hold-off limiter, and five eighths of that of a periodic one.
  void find_knee() {
    constexpr double knee_share = 0.625;
    const auto answered_share = [&](Duration gap) {
      const MarkTrial trial = send_stream(gap);
      return static_cast<double>(trial.cnp_gaps().size()) / static_cast<double>(trial.marks.size());
    };
    for (Duration too_short = min_gap_; knee_ - too_short > knee_ / 16;) {
      const Duration gap(std::llround(
          std::sqrt(static_cast<double>(too_short.count()) * static_cast<double>(knee_.count()))));
      double share = answered_share(gap);
      // One stall of the receiver can bunch many marks together, so a low share gets a second try.
      if (share < knee_share) share = std::max(share, answered_share(gap));
      curve_.points.push_back({static_cast<double>(gap.count()) / 1000, share});
      (share < knee_share ? too_short : knee_) = gap;
    }
    std::ranges::sort(curve_.points);
  }

  /// Sends pairs of marks, and returns how many of the second marks drew a CNP.
  std::int64_t second_cnps(std::uint32_t pairs, Duration gap) {
    const MarkTrial trial = send_mark_pairs(link_, pairs, gap, /*rest=*/4 * knee_ + 10us);
    worst_lag_ = std::max(worst_lag_, trial.lag.sending);
    if (trial.cnps.size() == trial.marks.size() || evidence_.empty()) evidence_ = trial.evidence();
    return std::ssize(trial.cnps) - pairs;
  }

  /// Whether more than half of the second marks draw a CNP, by a sign test at 99.9% confidence.
  /// Returns nothing if the share is too close to a half to tell.
  std::optional<bool> is_past_interval(Duration gap) {
    constexpr std::uint32_t max_pairs = 768;
    std::int64_t answered = 0;
    for (std::uint32_t pairs = 0; pairs < max_pairs;) {
      const std::uint32_t more = std::max(pairs, 12U);
      answered += second_cnps(more, gap);
      pairs += more;
      const double excess = static_cast<double>(answered) - pairs / 2.0;
      if (std::abs(excess) > 1.65 * std::sqrt(pairs)) return excess > 0;
    }
    return {};
  }

  /// Noise delays either mark of a pair equally often, so it does not move the gap at which half of
  /// the second marks are answered.
  Measurement search_with_pairs(Duration low) {
    // The stream's knee predicts the result, which makes this a test of the family.
    Duration high = fraction_of_knee(1.5);
    if (is_past_interval(high) != true)
      give_up("pairs of marks and streams of marks show different limits on CNPs");
    const Duration tolerance = rig_.tolerance().at(low);
    Duration middle = (low + high) / 2;
    for (; high - low > tolerance / 32; middle = (low + high) / 2) {
      const std::optional<bool> is_past = is_past_interval(middle);
      if (!is_past) break;
      (*is_past ? high : low) = middle;
    }
    // If noise ended the bisection, find the nearest gap on each side that can be told.
    for (Duration step = tolerance / 4; middle - step > low; step *= 2) {
      if (is_past_interval(middle - step) == false) low = middle - step;
    }
    for (Duration step = tolerance / 4; middle + step < high; step *= 2) {
      if (is_past_interval(middle + step) == true) high = middle + step;
    }
    const Duration error = worst_lag_ + 2 * rig_.port(0).resolution();
    return {
        .value = Duration(std::chrono::round<nanoseconds>(middle)),
        .interval = {Duration(std::chrono::floor<nanoseconds>(std::max(low - error, Duration()))),
                     Duration(std::chrono::ceil<nanoseconds>(high + error))},
        .evidence = evidence_};
  }

  /// Returns the mean time between the CNPs of one stream, whose marks are about `fraction` of the
  /// knee apart. A CNP may wait for the next mark, so gaps that differ by that much are normal.
  /// Those that differ by more come from a stall or from a burst of tokens, and are left out.
  Sample time_one_stream(double fraction) {
    constexpr std::uint32_t marks = 160;
    constexpr std::size_t fewest_gaps = 4;
    const Duration gap = fraction_of_knee(fraction * (0.8 + 0.4 * random_.uniform()));
    const MarkTrial trial = send_marks(link_, {0}, marks, gap);
    std::vector<Duration> gaps = trial.cnp_gaps();
    // A stall may take up the whole stream. The median of many streams ignores such a sample.
    if (gaps.size() < fewest_gaps) return {Duration(), gap * marks, trial.evidence()};
    const Duration usual = median(gaps);
    std::vector<Duration> deviations;
    deviations.reserve(gaps.size());
    for (const Duration each : gaps) deviations.push_back(std::chrono::abs(each - usual));
    const Duration normal = std::max(gap + gap / 4, 4 * median(deviations));
    std::erase_if(gaps, [&](Duration each) { return std::chrono::abs(each - usual) > normal; });
    Duration total{};
    for (const Duration each : gaps) total += each;
    const Duration mean = total / std::ssize(gaps);
    // Through a switch, the marks may have been bunched, and the limiter taken for the wrong
    // family.
    const Duration error = (gap + 2 * rig_.port(0).resolution()) / std::ssize(gaps) +
                           trial.lag.sending +
                           (rig_.capabilities().direct_cable ? Duration() : gap);
    return {std::max(mean - error, Duration()), mean + error, trial.evidence()};
  }

  Measurement time_cnps() {
    const Tolerance tolerance = rig_.tolerance();
    Measurement interval =
        sample_until_tight([&] { return std::vector{time_one_stream(0.45)}; }, tolerance);
    // The period must be the same under sparser marks.
    std::vector<Sample> sparser(5);
    std::ranges::generate(sparser, [&] { return time_one_stream(0.8); });
    if (!tolerance.widen(interval.interval).overlaps(median_of(sparser).interval))
      give_up("the time between CNPs depends on how often packets are marked");
    return interval;
  }

  ReceiverLink& link_;
  Rig& rig_;
  Duration min_gap_;
  /// The shortest gap at which a stream's marks are known to be mostly answered.
  Duration knee_ = ReceiverLink::idle_time;
  Duration worst_lag_{};
  Curve curve_{"mark_gap_ns", "cnps_per_mark"};
  std::vector<Evidence> evidence_;
  Random random_{1};
};

}  // namespace

Measurement measure_cnp_interval(ReceiverLink& link) { return IntervalSearch(link).measure(); }

}  // namespace rocelab
