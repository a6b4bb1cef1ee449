#pragma once

#include <span>
#include <string>

#include "fabric/types.hpp"

namespace rocelab::fabric {

/// Flows of one job with the same size, rate and start time.
struct FlowGroup {
  std::string job;
  std::uint64_t flows = 0;
  /// The size, rate and start of each flow in the simulated fabric.
  Bytes size;
  double bits_per_second = 0;
  Nanoseconds start{};
};

/// Simulated traffic as a scenario file for the tester, with its totals.
struct ExportedScenario {
  static constexpr std::uint64_t max_qps = 1024;
  static constexpr std::size_t max_groups = max_qps / 2;

  std::string scenario;
  std::uint64_t flows = 0;
  std::uint64_t qps = 0;
  Bytes bytes;
  /// The factor by which rates were scaled down to fit the tester's link. Start times are divided
  /// by the same factor.
  double scale = 1;
};

/// Writes a scenario in which the tester sends these flows on a link of rate `tester_rate`. `what`
/// is the title in the file's first comment. If there are too many flows for a QP each, one QP
/// carries several. Throws InputError for more than `max_groups` groups.
ExportedScenario scenario_of(std::span<const FlowGroup> groups, const std::string& what,
                             Rate tester_rate);

}  // namespace rocelab::fabric
