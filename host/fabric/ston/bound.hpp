#pragma once

#include "fabric/ston/hardware.hpp"

namespace rocelab::fabric {

/// The least that flows' completion times can add up to, whatever the placement, the circuits and
/// the routes, for flows that start together and keep their rates. Its unit is the time in which
/// one link carries all that one GPU sends.
///
/// Where flows with h hops each share links of capacity C, their times add up to at least
/// (sum of sqrt(size h))^2 / C, by the Cauchy-Schwarz inequality.
class LowerBound {
 public:
  explicit LowerBound(const Hardware& hardware);

  /// Of a job that has the cluster to itself.
  double alone(std::uint32_t gpus);
  /// Of jobs that exchange at once, from the flows that must leave a torus.
  double together(std::span<const std::uint32_t> jobs);

 private:
  double of_piece(std::uint32_t piece, std::uint32_t gpus) const;

  double supernodes_;
  double ports_;
  std::uint32_t each_;
  /// The sum of the roots of the distances to a GPU's nearest 0, 1, 2, ... others.
  std::vector<double> roots_;
  std::map<std::uint32_t, double> known_;
};

}  // namespace rocelab::fabric
