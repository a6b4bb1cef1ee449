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
  Nanoseconds quantile(double share) {
    std::ranges::sort(points_);
    double left = share * weight_ * (1 - 1e-12);
    for (const auto& [time, weight] : points_) {
      left -= weight;
      if (left <= 0) return time;
    }
    return points_.empty() ? Nanoseconds() : points_.back().first;
  }

 private:
  std::vector<std::pair<Nanoseconds, double>> points_;
  Nanoseconds sum_{};
  double weight_ = 0;
};

}  // namespace rocelab::fabric
