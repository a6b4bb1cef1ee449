#include "fabric/ston/lower_bound.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rocelab::fabric {

LowerBound::LowerBound(const Hardware& hardware)
    : supernodes_(hardware.supernodes()),
      ports_(hardware.ports()),
      torus_gpus_(hardware.supernode_gpus()) {
  for (Gpu gpu = 0; gpu < torus_gpus_; ++gpu)
    root_sums_.push_back(std::sqrt(hardware.torus().distance(0, gpu)));
  std::ranges::sort(root_sums_);
  std::partial_sum(root_sums_.begin(), root_sums_.end(), root_sums_.begin());
}

/// A bound on the summed times of the flows from one supernode, which has `piece_gpus` of a job's
/// `gpus`. The unit is the time of one flow on an idle link.
///
/// Each term is (sum of sqrt(hops))^2 / links. The result is the larger of two bounds. In the
/// first, outbound flows share the optical ports while inner flows share the torus links. In the
/// second, all flows share the senders' own links.
double LowerBound::piece_bound(std::uint32_t piece_gpus, std::uint32_t gpus) const {
  const double outbound = 1.0 * piece_gpus * (gpus - piece_gpus);
  const double inner_roots = piece_gpus * root_sums_[piece_gpus - 1];
  const double all_flows = piece_gpus * (gpus - 1.0);
  return std::max(
      outbound * outbound / ports_ + inner_roots * inner_roots / (Torus::directions * torus_gpus_),
      all_flows * all_flows /
          (Torus::directions * piece_gpus + std::min<double>(piece_gpus, ports_)));
}

double LowerBound::alone(std::uint32_t gpus) {
  if (const auto cached = cache_.find(gpus); cached != cache_.end()) return cached->second;
  // The mean piece size over all supernodes is fixed. So the sum over the pieces is at least that
  // of the cheapest mixture of two sizes with that mean (the lower convex hull).
  const double mean_size = gpus / supernodes_;
  double lowest = INFINITY;
  for (std::uint32_t small_size = 0; small_size <= mean_size; ++small_size) {
    const double small_bound = small_size > 0 ? piece_bound(small_size, gpus) : 0;
    for (auto large_size = static_cast<std::uint32_t>(std::ceil(mean_size));
         large_size <= std::min(gpus, torus_gpus_); ++large_size) {
      const double large_share =
          large_size > small_size ? (mean_size - small_size) / (large_size - small_size) : 0;
      lowest = std::min(lowest,
                        small_bound + large_share * (piece_bound(large_size, gpus) - small_bound));
    }
  }
  return cache_[gpus] = supernodes_ * lowest / gpus;
}

double LowerBound::together(std::span<const std::uint32_t> jobs) {
  // The larger of two bounds: the sum of the jobs' own, and that of all outbound flows sharing all
  // optical ports. `root_sum` adds up sqrt(size) over those flows, each of size 1 / gpus.
  double root_sum = 0;
  double sum_alone = 0;
  for (const std::uint32_t gpus : jobs) {
    const std::uint32_t full_tori = gpus / torus_gpus_;
    const double rest = gpus % torus_gpus_;
    // The numerator is the fewest flows that must leave a torus, as when whole tori are filled.
    root_sum += (1.0 * gpus * gpus - 1.0 * full_tori * torus_gpus_ * torus_gpus_ - rest * rest) /
                std::sqrt(gpus);
    sum_alone += alone(gpus);
  }
  return std::max(sum_alone, root_sum * root_sum / (supernodes_ * ports_));
}

}  // namespace rocelab::fabric
