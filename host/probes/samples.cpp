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
std::vector<Duration> sorted(const std::vector<Sample>& samples, Projection projection) {
  std::vector<Duration> times;
  std::ranges::transform(samples, std::back_inserter(times), projection);
  std::ranges::sort(times);
  return times;
}

bool is_tight(const std::vector<Sample>& samples, Tolerance tolerance) {
  const std::vector<Duration> middles = sorted(samples, &Sample::middle);
  const std::size_t skipped = outliers(middles.size());
  return middles[middles.size() - 1 - skipped] - middles[skipped] <=
         tolerance.at(middles[middles.size() / 2]) / 2;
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

Measurement median_of(std::vector<Sample> samples) {
  using std::chrono::nanoseconds;
  const std::size_t skipped = outliers(samples.size());
  const Duration low = sorted(samples, &Sample::low)[skipped];
  const Duration high = sorted(samples, &Sample::high)[samples.size() - 1 - skipped];
  std::ranges::stable_sort(samples, {}, &Sample::middle);
  Sample& median = samples[samples.size() / 2];
  return {.value = Duration(std::chrono::round<nanoseconds>(median.middle())),
          .interval = {Duration(std::chrono::floor<nanoseconds>(low)),
                       Duration(std::chrono::ceil<nanoseconds>(high))},
          .evidence = std::move(median.evidence)};
}

Measurement sample_until_tight(const std::function<std::vector<Sample>()>& take_more,
                               Tolerance tolerance) {
  constexpr std::size_t most = 1024;
  std::vector<Sample> samples;
  for (std::size_t wanted = 16; wanted <= most; wanted *= 2) {
    while (samples.size() < wanted) std::ranges::move(take_more(), std::back_inserter(samples));
    if (is_tight(samples, tolerance)) break;
  }
  return median_of(std::move(samples));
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
