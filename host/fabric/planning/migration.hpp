#pragma once

#include "fabric/simulation/run.hpp"

namespace rocelab::fabric {

/// One step in moving a cluster from an old fabric to a new one.
struct MigrationStage {
  /// The first `gpus` GPUs are connected to both fabrics, and use the new one among themselves.
  std::uint32_t gpus = 0;
  /// The fraction of all bytes that the new fabric carries.
  double share = 0;
  /// The switches and cables of the new fabric that this stage installs.
  std::vector<Node> switches;
  std::vector<std::uint32_t> cables;
  Nanoseconds makespan{};
  Nanoseconds mean_fct{};
  Nanoseconds p99_fct{};
  bool has_buffer_cycle = false;
};

/// Plans a migration in which the old fabric stays in place until the end, so that every stage can
/// be undone. The first stage is the present state, and the last has moved all GPUs. Each stage
/// between moves the fewest GPUs that put one of `shares` of the traffic on the new fabric. GPU n
/// of `from` is GPU n of `to`. Throws InputError.
std::vector<MigrationStage> plan_migration(const Topology& from, const Topology& to,
                                           const Demand& demand, std::vector<double> shares,
                                           const SimulationOptions& options);

/// A work list, with a row for each switch and cable to install or remove.
std::string migration_csv(const Topology& from, const Topology& to,
                          std::span<const MigrationStage> stages);

}  // namespace rocelab::fabric
