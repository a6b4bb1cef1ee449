#pragma once

#include "fabric/ston/hardware.hpp"

namespace rocelab::fabric {

/// A lower bound on the sum of flow completion times, for any placement, circuits and routes. It
/// holds for flows that start together and keep their rates. The unit is the time that one link
/// needs to carry everything that one GPU sends.
///
/// It follows from the Cauchy-Schwarz inequality: if flows share links of total capacity C, their
/// times add up to at least (sum of sqrt(size * hops))^2 / C.
class LowerBound {
 public:
  explicit LowerBound(const Hardware& hardware);

  /// The bound for a job of this size that has the cluster to itself.
  double alone(std::uint32_t gpus);
  /// The bound for jobs of these sizes that communicate at once, and so compete for optical ports.
  double together(std::span<const std::uint32_t> jobs);

 private:
  double piece_bound(std::uint32_t piece_gpus, std::uint32_t gpus) const;

  double supernodes_;
  double ports_;
  std::uint32_t torus_gpus_;
  /// Element n is the sum of the square roots of the distances from a GPU to its n nearest others.
  std::vector<double> root_sums_;
  /// The results of `alone`, by job size.
  std::map<std::uint32_t, double> cache_;
};

}  // namespace rocelab::fabric
