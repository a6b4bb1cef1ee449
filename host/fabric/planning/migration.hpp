#pragma once

#include "fabric/simulation/play.hpp"

namespace rocelab::fabric {

struct MigrationStage {
  /// The first this many GPUs are on the new fabric too, and use it among themselves.
  std::uint32_t gpus = 0;
  /// Of all bytes, on the new fabric.
  double share = 0;
  /// Of the new fabric: what this stage must add.
  std::vector<Node> switches;
  std::vector<std::uint32_t> cables;
  Nanoseconds makespan{};
  Nanoseconds mean_fct{};
  Nanoseconds p99_fct{};
  bool has_buffer_cycle = false;
};

/// Both fabrics stand until the last stage, so every stage can be undone. The first is today's, and
/// each later one moves the fewest GPUs that bring the traffic to its share; the last moves all.
/// GPUs correspond by rank. Throws InputError.
std::vector<MigrationStage> plan_migration(const Topology& from, const Topology& to,
                                           const Demand& demand, std::vector<double> shares,
                                           const PlayTerms& terms);

/// A row for each switch and cable that comes or goes.
std::string migration_csv(const Topology& from, const Topology& to,
                          std::span<const MigrationStage> stages);

}  // namespace rocelab::fabric
