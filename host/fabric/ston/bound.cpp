#include "fabric/ston/bound.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab::fabric {

LowerBound::LowerBound(const Hardware& hardware)
    : supernodes_(hardware.supernodes()), ports_(hardware.ports()), each_(hardware.gpus_each()) {
  for (Gpu gpu = 0; gpu < each_; ++gpu)
    roots_.push_back(std::sqrt(hardware.torus().distance(0, gpu)));
  std::ranges::sort(roots_);
  for (std::size_t count = 1; count < roots_.size(); ++count) roots_[count] += roots_[count - 1];
}

/// Of the flows that leave a piece's GPUs, in times of one flow alone: the ports hold back those
/// that leave the torus, and its links the others; and the GPUs' own links hold back all.
double LowerBound::of_piece(std::uint32_t piece, std::uint32_t gpus) const {
  const double outward = 1.0 * piece * (gpus - piece);
  const double inner = piece * roots_[piece - 1];
  const double all = piece * (gpus - 1.0);
  return std::max(outward * outward / ports_ + inner * inner / (Torus::directions * each_),
                  all * all / (Torus::directions * piece + std::min<double>(piece, ports_)));
}

double LowerBound::alone(std::uint32_t gpus) {
  if (const auto known = known_.find(gpus); known != known_.end()) return known->second;
  // The pieces' mean size is fixed, so their sum is at least that of the best blend of two sizes.
  const double mean = gpus / supernodes_;
  double least = INFINITY;
  for (std::uint32_t small = 0; small <= mean; ++small) {
    const double low = small > 0 ? of_piece(small, gpus) : 0;
    for (auto large = static_cast<std::uint32_t>(std::ceil(mean)); large <= std::min(gpus, each_);
         ++large) {
      const double part = large > small ? (mean - small) / (large - small) : 0;
      least = std::min(least, low + part * (of_piece(large, gpus) - low));
    }
  }
  return known_[gpus] = supernodes_ * least / gpus;
}

double LowerBound::together(std::span<const std::uint32_t> jobs) {
  double roots = 0;
  double apart = 0;
  for (const std::uint32_t gpus : jobs) {
    const std::uint32_t whole = gpus / each_;
    const double rest = gpus % each_;
    roots += (1.0 * gpus * gpus - 1.0 * whole * each_ * each_ - rest * rest) / std::sqrt(gpus);
    apart += alone(gpus);
  }
  return std::max(apart, roots * roots / (supernodes_ * ports_));
}

}  // namespace rocelab::fabric
