#pragma once

#include "probing/switch_path.hpp"

namespace rocelab {

/// Keeps the marked frame with the least depth, and the unmarked frame with the greatest.
class MarkEvidence {
 public:
  void consider(double depth, const SwitchTrial& trial, std::size_t frame);
  std::vector<Evidence> evidence() const;

 private:
  /// Each frame is kept with its queue depth in bytes.
  std::optional<std::pair<double, Evidence>> shallowest_marked_;
  std::optional<std::pair<double, Evidence>> deepest_unmarked_;
};

}  // namespace rocelab
