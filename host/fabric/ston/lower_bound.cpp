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

/// The bound for the flows sent by `piece` GPUs in one supernode, of a job of `gpus`. The unit
/// is the time of one flow on an idle link. It is the larger of two bounds: outbound flows share
/// the optical ports while inner flows share the torus links; and all flows share the senders' own
/// links.
double LowerBound::piece_bound(std::uint32_t piece, std::uint32_t gpus) const {
  const double outbound = 1.0 * piece * (gpus - piece);
  const double inner = piece * root_sums_[piece - 1];
  const double all = piece * (gpus - 1.0);
  return std::max(outbound * outbound / ports_ + inner * inner / (Torus::directions * torus_gpus_),
                  all * all / (Torus::directions * piece + std::min<double>(piece, ports_)));
}

double LowerBound::alone(std::uint32_t gpus) {
  if (const auto cached = cache_.find(gpus); cached != cache_.end()) return cached->second;
  // The mean piece size over all supernodes is fixed. So the sum over the pieces is at least that
  // of the cheapest mixture of two sizes with that mean (the lower convex hull).
  const double mean = gpus / supernodes_;
  double lowest = INFINITY;
  for (std::uint32_t small_size = 0; small_size <= mean; ++small_size) {
    const double small_bound = small_size > 0 ? piece_bound(small_size, gpus) : 0;
    for (auto large = static_cast<std::uint32_t>(std::ceil(mean));
         large <= std::min(gpus, torus_gpus_); ++large) {
      const double mix = large > small_size ? (mean - small_size) / (large - small_size) : 0;
      lowest = std::min(lowest, small_bound + mix * (piece_bound(large, gpus) - small_bound));
    }
  }
  return cache_[gpus] = supernodes_ * lowest / gpus;
}

double LowerBound::together(std::span<const std::uint32_t> jobs) {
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
