#pragma once

#include <algorithm>
#include <vector>

namespace rocelab {

/// Returns, for each share, the smallest value that has at least that share of the total weight at
/// or below it. `points` holds pairs of a value and its positive weight, and must not be empty.
/// Both `points` and `shares` must be in ascending order.
template <typename Points>
auto quantiles_of(const Points& points, const std::vector<double>& shares) {
  double total = 0;
  for (const auto& [value, weight] : points) total += static_cast<double>(weight);
  std::vector<std::decay_t<decltype(points.begin()->first)>> values;
  auto point = points.begin();
  auto weight_so_far = static_cast<double>(point->second);
  for (const double share : shares) {
    // Aim slightly low, so that rounding cannot skip a point whose weight meets the share exactly.
    while (weight_so_far < share * total * (1 - 1e-12) && std::next(point) != points.end())
      weight_so_far += static_cast<double>((++point)->second);
    values.push_back(point->first);
  }
  return values;
}

/// Returns the middle value, or the upper of the two middle ones. `values` must not be empty.
template <typename Values>
auto median(Values values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace rocelab
