#include "probing/samples.hpp"

#include <algorithm>
#include <cmath>

#include "common/quantiles.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// Returns how many of `count` sorted samples lie outside the median's 99.9% confidence interval,
/// at each end. The number of samples below the true median is binomial, with a standard deviation
/// of sqrt(count) / 2. By the normal approximation, the interval reaches 3.3 standard deviations to
/// each side of the middle, which is 1.65 * sqrt(count) samples.
std::size_t count_outside_interval(std::size_t count) {
  const auto size = static_cast<double>(count);
  return static_cast<std::size_t>(std::max(0.0, size / 2 - 1.65 * std::sqrt(size) - 0.5));
}

template <typename Projection>
std::vector<double> sorted(const std::vector<Reading>& readings, Projection projection) {
  std::vector<double> numbers;
  std::ranges::transform(readings, std::back_inserter(numbers), projection);
  std::ranges::sort(numbers);
  return numbers;
}

/// Whether the scatter of the readings leaves the median's interval within half the tolerance.
bool is_tight(const std::vector<Reading>& readings, Tolerance tolerance) {
  const std::vector<double> middles = sorted(readings, &Reading::middle);
  const std::size_t skipped = count_outside_interval(middles.size());
  return middles[middles.size() - 1 - skipped] - middles[skipped] <=
         tolerance.at(median(middles)) / 2;
}

/// Returns the half-width of the uniform noise that has the same 90th percentile as these delays.
/// Only the upper half is used, since a delay cannot be negative. The tester's errors do not count.
Duration spread_of(const std::vector<Reading>& delays) {
  const double upper = sorted(delays, &Reading::low)[delays.size() * 9 / 10];
  const double middle = median(sorted(delays, &Reading::high));
  return std::chrono::floor<std::chrono::nanoseconds>(
      Duration(std::llround(std::max(upper - middle, 0.0) / 0.8)));
}

void drop_random_margins(std::vector<Reading>& readings) {
  for (Reading& reading : readings) {
    // A lower bound of zero may have been raised to that, and has no margin left.
    if (reading.low > 0) reading.low += reading.random_error;
    reading.high = std::max(reading.high - reading.random_error, reading.low);
  }
}

std::vector<Reading> readings_of(std::vector<Sample> samples) {
  std::vector<Reading> readings;
  readings.reserve(samples.size());
  for (Sample& sample : samples) readings.push_back(reading_of(std::move(sample)));
  return readings;
}

}  // namespace

Reading reading_of(Sample sample) {
  return {static_cast<double>(sample.low.count()), static_cast<double>(sample.high.count()),
          std::move(sample.evidence), static_cast<double>(sample.random_error.count())};
}

Sample delay_between(const TracedPacket& stimulus, const TracedPacket& answer, Rig& rig) {
  const Duration recorded = answer.first_bit - stimulus.last_bit - 2 * rig.cable_delay();
  const Duration clock_error = 2 * rig.port(0).resolution();
  const Lag lag = rig.lag();
  if (recorded + clock_error < Duration::zero() && rig.cable_delay() > Duration::zero()) {
    throw Unmeasurable(
        "the answer came sooner than the cables allow; lower the bench's link.delay");
  }
  // A response cannot precede its stimulus, so the bounds are never negative.
  return {
      std::max(recorded - lag.path - lag.sending - lag.receiving - clock_error, Duration::zero()),
      std::max(recorded + clock_error, Duration::zero()),
      {evidence_of(stimulus), evidence_of(answer)},
      2 * rig.capabilities().random_stamp_error};
}

Measurement median_of(const Value& prototype, std::vector<Reading> readings) {
  constexpr std::size_t fewest_for_confidence = 11;
  Duration spread{};
  if (readings.size() >= fewest_for_confidence) {
    if (std::holds_alternative<Duration>(prototype)) spread = spread_of(readings);
    drop_random_margins(readings);
  }
  const std::size_t skipped = count_outside_interval(readings.size());
  const double low = sorted(readings, &Reading::low)[skipped];
  const double high = sorted(readings, &Reading::high)[readings.size() - 1 - skipped];
  std::ranges::stable_sort(readings, {}, &Reading::middle);
  Reading& middle_reading = readings[readings.size() / 2];
  // Round to whole nanoseconds, bytes or bit/s, or to four decimal places for a share.
  const bool is_share = std::holds_alternative<Share>(prototype);
  const double unit = std::holds_alternative<Duration>(prototype) ? 1000 : 1;
  const double scale = is_share ? 10'000 : 1;
  const auto rounded = [&](double number, double (*round)(double)) {
    return with_magnitude(prototype, round(number * scale / unit) * unit / scale);
  };
  return {.value = rounded(middle_reading.middle(), std::round),
          .interval = {rounded(low, std::floor), rounded(high, std::ceil)},
          .spread = spread,
          .evidence = std::move(middle_reading.evidence)};
}

Measurement median_of(std::vector<Sample> samples) {
  return median_of(Duration(), readings_of(std::move(samples)));
}

Measurement read_until_tight(const Value& prototype,
                             const std::function<std::vector<Reading>()>& take_more,
                             Tolerance tolerance) {
  constexpr std::size_t max_readings = 1024;
  std::vector<Reading> readings;
  for (std::size_t wanted = 16; wanted <= max_readings; wanted *= 2) {
    while (readings.size() < wanted) std::ranges::move(take_more(), std::back_inserter(readings));
    if (is_tight(readings, tolerance)) break;
  }
  return median_of(prototype, std::move(readings));
}

Measurement sample_until_tight(const std::function<std::vector<Sample>()>& take_more,
                               Tolerance tolerance) {
  return read_until_tight(Duration(), [&] { return readings_of(take_more()); }, tolerance);
}

Measurement sample_answers(const std::function<std::optional<Sample>()>& trial, Tolerance tolerance,
                           const std::string& if_inconsistent) {
  if (!trial()) {
    if (trial() || trial()) throw Unmeasurable(if_inconsistent);
    return Measurement::exactly(Beyond{});
  }
  return sample_until_tight(
      [&]() -> std::vector<Sample> {
        std::optional<Sample> sample = trial();
        if (!sample) throw Unmeasurable(if_inconsistent);
        return {std::move(*sample)};
      },
      tolerance);
}

}  // namespace rocelab
