#pragma once

#include "probes/experiments.hpp"

namespace rocelab {

/// What a bench's own Rig would tell an experiment about itself.
struct RigFacts {
  Network network;
  bool through_os = false;
};

/// How an experiment would begin.
struct Rehearsal {
  /// Why it would send nothing, if it would not.
  std::optional<std::string> skipped;
  /// The first that it would give a host. It chooses the later ones by what it finds.
  std::optional<Workload> workload;
};

/// Runs an experiment up to the moment at which it would first touch its device. `stand_in` is a
/// simulated Rig for the same role, and lends it only its ports.
Rehearsal rehearse(const Experiment& experiment, const RigFacts& facts, Rig& stand_in);

}  // namespace rocelab
