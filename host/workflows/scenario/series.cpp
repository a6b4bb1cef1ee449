#include "workflows/scenario/series.hpp"

#include <algorithm>
#include <bit>

#include "common/quantiles.hpp"

namespace rocelab {

void LatencySummary::add(Duration duration) {
  // A bucket holds the durations that share their 8 most significant bits. Its key is its midpoint:
  // the duration with the lower bits cleared, plus half of the bucket's width.
  constexpr int kept_bits = 8;
  const auto ps = static_cast<std::uint64_t>(std::max(duration, Duration()).count());
  const int shift = std::max(static_cast<int>(std::bit_width(ps)) - kept_bits, 0);
  ++counts_[Duration((ps >> shift << shift) + (std::uint64_t{1} << shift >> 1))];
  min_ = std::min(min_, duration);
  max_ = std::max(max_, duration);
}

void LatencySummary::add(const LatencySummary& other) {
  for (const auto& [middle, count] : other.counts_) counts_[middle] += count;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

std::optional<Latencies> LatencySummary::percentiles() const {
  if (counts_.empty()) return {};
  std::vector<Duration> values = quantiles_of(counts_, {0.5, 0.9, 0.99, 0.999});
  for (Duration& midpoint : values) midpoint = std::clamp(midpoint, min_, max_);
  return Latencies{values[0], values[1], values[2], values[3], max_};
}

Duration Timeline::step_for(Duration span) {
  Duration step = 1us;
  while (std::cmp_greater_equal(span / step, max_steps)) step *= 2;
  return step;
}

void Timeline::add(Duration time, std::uint64_t bytes) {
  while (std::cmp_greater_equal(time / step_, max_steps)) {
    for (std::size_t index = 1; index < bytes_.size(); ++index)
      bytes_[index / 2] += std::exchange(bytes_[index], 0);
    step_ *= 2;
  }
  const auto index = static_cast<std::size_t>(std::max(time, Duration()) / step_);
  if (index >= bytes_.size()) bytes_.resize(index + 1);
  bytes_[index] += bytes;
}

std::vector<Rate> Timeline::rates(Duration span) const {
  if (span <= Duration::zero()) return {};
  const Duration step = step_for(span);
  // A very short last step would turn one frame into an impossible rate, so it is merged with the
  // step before.
  const std::int64_t steps = std::max<std::int64_t>(span / step, 1);
  // Regroup the stored steps, of length `step_`, into the reported ones, of length `step`.
  std::vector<Bytes> sums(steps);
  for (std::int64_t index = 0; index < std::ssize(bytes_); ++index)
    sums[std::min(index * step_ / step, steps - 1)].count += bytes_[index];
  std::vector<Rate> rates;
  rates.reserve(sums.size());
  for (const Bytes sum : sums)
    rates.push_back(
        Rate::of(sum, std::ssize(rates) + 1 < steps ? step : span - (steps - 1) * step));
  return rates;
}

}  // namespace rocelab
