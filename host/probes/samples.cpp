#include "probes/samples.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "probes/experiments.hpp"

namespace rocelab {
namespace {

/// How many of `count` sorted samples can be left off each end: the normal approximation to the
/// binomial distribution, at 3.3 standard deviations.
std::size_t outliers(std::size_t count) {
  const auto size = static_cast<double>(count);
  return static_cast<std::size_t>(std::max(0.0, size / 2 - 1.65 * std::sqrt(size) - 0.5));
}

template <typename Projection>
std::vector<double> sorted(const std::vector<Reading>& readings, Projection projection) {
  std::vector<double> sizes;
  std::ranges::transform(readings, std::back_inserter(sizes), projection);
  std::ranges::sort(sizes);
  return sizes;
}

bool is_tight(const std::vector<Reading>& readings, Tolerance tolerance) {
  const std::vector<double> middles = sorted(readings, &Reading::middle);
  const std::size_t skipped = outliers(middles.size());
  return middles[middles.size() - 1 - skipped] - middles[skipped] <=
         tolerance.at(middles[middles.size() / 2]) / 2;
}

std::vector<Reading> readings_of(std::vector<Sample> samples) {
  std::vector<Reading> readings;
  readings.reserve(samples.size());
  for (auto& [low, high, evidence] : samples) {
    readings.push_back(
        {static_cast<double>(low.count()), static_cast<double>(high.count()), std::move(evidence)});
  }
  return readings;
}

}  // namespace

Sample delay_between(const Seen& stimulus, const Seen& answer, Rig& rig) {
  const Duration recorded = answer.first_bit - stimulus.last_bit - 2 * rig.cable_delay();
  const Duration stamps = 2 * rig.port(0).resolution();
  const Lag lag = rig.lag();
  if (recorded + stamps < Duration::zero() && rig.cable_delay() > Duration::zero()) {
    throw Unmeasurable(
        "the answer came sooner than the cables allow; lower the bench's link.delay");
  }
  // No answer precedes its cause, so neither lag nor a stamp's error can make a delay negative.
  return {std::max(recorded - lag.path - lag.sending - lag.receiving - stamps, Duration::zero()),
          std::max(recorded + stamps, Duration::zero()),
          {evidence_of(stimulus), evidence_of(answer)}};
}

Measurement median_of(const Value& kind, std::vector<Reading> readings) {
  const std::size_t skipped = outliers(readings.size());
  const double low = sorted(readings, &Reading::low)[skipped];
  const double high = sorted(readings, &Reading::high)[readings.size() - 1 - skipped];
  std::ranges::stable_sort(readings, {}, &Reading::middle);
  Reading& median = readings[readings.size() / 2];
  // Whole nanoseconds, bytes and bit/s, and shares to four places.
  const bool share = std::holds_alternative<Share>(kind);
  const double grain = std::holds_alternative<Duration>(kind) ? 1000 : 1;
  const double places = share ? 10'000 : 1;
  const auto rounded = [&](double size, double (*round)(double)) {
    return with_magnitude(kind, round(size * places / grain) * grain / places);
  };
  return {.value = rounded(median.middle(), std::round),
          .interval = {rounded(low, std::floor), rounded(high, std::ceil)},
          .evidence = std::move(median.evidence)};
}

Measurement median_of(std::vector<Sample> samples) {
  return median_of(Duration(), readings_of(std::move(samples)));
}

Measurement read_until_tight(const Value& kind,
                             const std::function<std::vector<Reading>()>& take_more,
                             Tolerance tolerance) {
  constexpr std::size_t most = 1024;
  std::vector<Reading> readings;
  for (std::size_t wanted = 16; wanted <= most; wanted *= 2) {
    while (readings.size() < wanted) std::ranges::move(take_more(), std::back_inserter(readings));
    if (is_tight(readings, tolerance)) break;
  }
  return median_of(kind, std::move(readings));
}

Measurement sample_until_tight(const std::function<std::vector<Sample>()>& take_more,
                               Tolerance tolerance) {
  return read_until_tight(Duration(), [&] { return readings_of(take_more()); }, tolerance);
}

Measurement sample_answers(const std::function<std::optional<Sample>()>& trial, Tolerance tolerance,
                           std::string_view answer) {
  const auto erratic = [&] {
    return Unmeasurable(fmt::format("only some of the same stimuli drew a {}", answer));
  };
  if (!trial()) {
    if (trial() || trial()) throw erratic();
    return Measurement::exactly(Beyond{});
  }
  return sample_until_tight(
      [&]() -> std::vector<Sample> {
        std::optional<Sample> sample = trial();
        if (!sample) throw erratic();
        return {std::move(*sample)};
      },
      tolerance);
}

}  // namespace rocelab
