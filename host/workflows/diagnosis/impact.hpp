#pragma once

#include "workflows/diagnosis/explanation.hpp"

namespace rocelab {

/// What one deviation costs, under the standard workload that it hurts most.
struct Impact {
  struct Harm {
    /// The workload's name, and a phrase that describes its traffic.
    std::string workload;
    std::string traffic;
    /// The metric with the deviation as `before`, and without it as `after`.
    Gain gain;
  };

  DeviceId device;
  Trait trait;
  /// Empty if it hurts none of the workloads.
  std::optional<Harm> harm;
};

/// Tries each deviation alone, on twins whose other deviations are restored.
std::vector<Impact> impacts_of(std::span<const DeviceUnderTest> duts, const MakeTwins& make_twins,
                               std::uint64_t first_seed);

}  // namespace rocelab
