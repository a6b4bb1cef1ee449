#pragma once

#include <algorithm>
#include <vector>

#include "fabric/numbers.hpp"

namespace rocelab::fabric {

/// Weighted completion times.
class Distribution {
 public:
  void add(Nanoseconds time, double weight) {
    if (weight <= 0) return;
    sum_ += time * weight;
    weight_ += weight;
    if (points_.empty() || points_.back().first != time) points_.emplace_back(time, 0);
    points_.back().second += weight;
  }

  void add(const Distribution& other) {
    for (const auto& [time, weight] : other.points_) add(time, weight);
  }

  double weight() const { return weight_; }
  /// Both are zero if nothing has weight.
  Nanoseconds mean() const { return weight_ > 0 ? sum_ / weight_ : Nanoseconds(); }
  /// The least time with this share of the weight at or below it.
  Nanoseconds quantile(double share) { return at_shares({share}).front(); }
  /// At each half percent, from the least to the greatest. None if nothing has weight.
  std::vector<Nanoseconds> quantiles() {
    std::vector<double> shares;
    for (int step = 0; step <= 200 && weight_ > 0; ++step) shares.push_back(step / 200.0);
    return at_shares(shares);
  }

 private:
  /// `shares` ascend.
  std::vector<Nanoseconds> at_shares(const std::vector<double>& shares) {
    if (!std::ranges::is_sorted(points_)) std::ranges::sort(points_);
    std::vector<Nanoseconds> times;
    times.reserve(shares.size());
    std::size_t next = 0;
    double passed = 0;
    for (const double share : shares) {
      while (next < points_.size() && (next == 0 || passed < share * weight_ * (1 - 1e-12)))
        passed += points_[next++].second;
      times.push_back(next > 0 ? points_[next - 1].first : Nanoseconds());
    }
    return times;
  }

  std::vector<std::pair<Nanoseconds, double>> points_;
  Nanoseconds sum_{};
  double weight_ = 0;
};

}  // namespace rocelab::fabric
