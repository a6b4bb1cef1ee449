#include "scenario/series.hpp"

#include <algorithm>
#include <bit>

namespace rocelab {

void LatencySummary::add(Duration duration) {
  constexpr int kept_bits = 8;
  const auto count = static_cast<std::uint64_t>(std::max(duration, Duration()).count());
  const int shift = std::max(static_cast<int>(std::bit_width(count)) - kept_bits, 0);
  ++counts_[Duration((count >> shift << shift) + (std::uint64_t{1} << shift >> 1))];
  ++total_;
  least_ = std::min(least_, duration);
  most_ = std::max(most_, duration);
}

void LatencySummary::add(const LatencySummary& other) {
  for (const auto& [middle, count] : other.counts_) counts_[middle] += count;
  total_ += other.total_;
  least_ = std::min(least_, other.least_);
  most_ = std::max(most_, other.most_);
}

Duration LatencySummary::quantile(std::uint64_t thousandths) const {
  std::uint64_t seen = 0;
  for (const auto& [middle, count] : counts_) {
    seen += count;
    if (seen * 1000 >= total_ * thousandths) return std::clamp(middle, least_, most_);
  }
  return most_;
}

std::optional<Latencies> LatencySummary::percentiles() const {
  if (total_ == 0) return {};
  return Latencies{quantile(500), quantile(900), quantile(990), quantile(999), most_};
}

Duration Timeline::step_for(Duration span) {
  Duration step = 1us;
  while (std::cmp_greater_equal(span / step, most_steps)) step *= 2;
  return step;
}

void Timeline::add(Duration time, std::uint64_t bytes) {
  while (std::cmp_greater_equal(time / step_, most_steps)) {
    for (std::size_t step = 1; step < bytes_.size(); ++step)
      bytes_[step / 2] += std::exchange(bytes_[step], 0);
    step_ *= 2;
  }
  const auto step = static_cast<std::size_t>(std::max(time, Duration()) / step_);
  if (step >= bytes_.size()) bytes_.resize(step + 1);
  bytes_[step] += bytes;
}

std::vector<Rate> Timeline::rates(Duration span) const {
  if (span <= Duration::zero()) return {};
  const Duration step = step_for(span);
  // A sliver at the end would show one frame as an impossible rate, so it joins the step before.
  const std::int64_t steps = std::max<std::int64_t>(span / step, 1);
  std::vector<Bytes> sums(steps);
  for (std::int64_t own = 0; own < std::ssize(bytes_); ++own)
    sums[std::min(own * step_ / step, steps - 1)].count += bytes_[own];
  std::vector<Rate> rates;
  rates.reserve(sums.size());
  for (const Bytes sum : sums)
    rates.push_back(
        Rate::of(sum, std::ssize(rates) + 1 < steps ? step : span - (steps - 1) * step));
  return rates;
}

}  // namespace rocelab
