#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

/// What an experiment would do first, for a dry run.
struct Preview {
  /// Why the experiment would be skipped, if it would be.
  std::optional<std::string> skipped;
  /// The first workload that it would start on a host. Later ones depend on what it measures.
  std::optional<Workload> workload;
};

/// Runs an experiment up to the point at which it would first use its DUT. `stand_in` is a
/// simulated Rig for the same role, which supplies only the event loop, ports and addresses.
Preview preview_of(const Experiment& experiment, const Capabilities& bench, Rig& stand_in);

}  // namespace rocelab
