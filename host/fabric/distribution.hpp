#pragma once

#include <algorithm>
#include <vector>

#include "common/quantiles.hpp"
#include "fabric/types.hpp"

namespace rocelab::fabric {

/// A weighted sample of times, such as flow completion times, with its mean and quantiles.
class Distribution {
 public:
  void add(Nanoseconds time, double weight) {
    if (weight <= 0) return;
    weighted_sum_ += time * weight;
    weight_ += weight;
    if (points_.empty() || points_.back().first != time) points_.emplace_back(time, 0);
    points_.back().second += weight;
  }

  void add(const Distribution& other) {
    for (const auto& [time, weight] : other.points_) add(time, weight);
  }

  double weight() const { return weight_; }
  /// `mean` and `quantile` return zero for an empty sample.
  Nanoseconds mean() const { return weight_ > 0 ? weighted_sum_ / weight_ : Nanoseconds(); }
  /// The smallest time that has at least `share` of the total weight at or below it.
  Nanoseconds quantile(double share) { return at_shares({share}).front(); }
  /// The 201 quantiles at 0%, 0.5%, ... 100%. Empty for an empty sample.
  std::vector<Nanoseconds> quantiles() {
    std::vector<double> shares;
    for (int step = 0; step <= 200 && weight_ > 0; ++step) shares.push_back(step / 200.0);
    return at_shares(shares);
  }

 private:
  /// The quantiles at `shares`, which must be in ascending order.
  std::vector<Nanoseconds> at_shares(const std::vector<double>& shares) {
    if (points_.empty()) return std::vector<Nanoseconds>(shares.size());
    if (!std::ranges::is_sorted(points_)) std::ranges::sort(points_);
    return quantiles_of(points_, shares);
  }

  /// Each time with its weight. They are sorted only when a quantile is needed.
  std::vector<std::pair<Nanoseconds, double>> points_;
  Nanoseconds weighted_sum_{};
  double weight_ = 0;
};

}  // namespace rocelab::fabric
