#include "mechanisms/receive_path/probe/cache_fit.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {
namespace {

/// An interval reaches this many standard errors to each side, for a confidence above 99.9%.
constexpr double standard_errors = 4.2;

struct ClippedMean {
  double value = 0;
  /// The square of its standard error.
  double variance = 0;
};

/// Returns the mean of the latencies, each clipped to [low, high] so that a rare stall has little
/// weight. Clipping keeps the mean linear in the share of misses. The error is that of the means of
/// consecutive groups, which allows for noise that lasts over several latencies.
ClippedMean clipped_mean(const std::vector<double>& latencies, double low, double high) {
  constexpr std::size_t group_size = 32;
  std::vector<double> groups(latencies.size() / group_size);
  for (std::size_t index = 0; index < groups.size() * group_size; ++index)
    groups[index / group_size] += std::clamp(latencies[index], low, high) / group_size;
  const auto count = static_cast<double>(groups.size());
  ClippedMean mean;
  for (const double group : groups) mean.value += group / count;
  for (const double group : groups)
    mean.variance += std::pow(group - mean.value, 2) / (count * (count - 1));
  return mean;
}

}  // namespace

double SpanLatencies::quantile(double share) const {
  std::vector<double> sorted = latencies;
  std::ranges::sort(sorted);
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
}

double SpanLatencies::share_above(double latency) const {
  const auto above = std::ranges::count_if(latencies, [&](double each) { return each > latency; });
  return static_cast<double>(above) / static_cast<double>(latencies.size());
}

std::optional<CacheCoverage> fit_cache(const SpanLatencies& hits, const SpanLatencies& span,
                                       const SpanLatencies& region) {
  const double low = hits.quantile(0.1);
  const double high = std::max(low, region.quantile(0.9));
  const ClippedMean hit = clipped_mean(hits.latencies, low, high);
  const ClippedMean narrow = clipped_mean(span.latencies, low, high);
  const ClippedMean wide = clipped_mean(region.latencies, low, high);
  const double wide_excess = wide.value - hit.value;
  if (high == low || wide_excess <= 2 * standard_errors * std::sqrt(wide.variance + hit.variance))
    return {};

  // The ratio of the two excesses is (1 - C/S) / (1 - C/R), for a region of R pages.
  const double ratio = (narrow.value - hit.value) / wide_excess;
  const double variance =
      narrow.variance + std::pow(ratio, 2) * wide.variance + std::pow(1 - ratio, 2) * hit.variance;
  const double error = standard_errors * std::sqrt(variance) / wide_excess;
  const auto coverage_at = [&](double any_ratio) {
    const double valid = std::clamp(any_ratio, 0.0, 1.0);
    return (1 - valid) /
           (1 / static_cast<double>(span.pages) - valid / static_cast<double>(region.pages));
  };
  return CacheCoverage{.low = coverage_at(ratio + error),
                       .value = coverage_at(ratio),
                       .high = coverage_at(ratio - error),
                       .is_exceeded = ratio > error};
}

}  // namespace rocelab
