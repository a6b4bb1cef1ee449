#pragma once

#include <variant>

#include "fabric/simulation/flow_simulation.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

struct Iterations {
  std::vector<TrainingJob> jobs;
  std::uint32_t count = 1;
  /// It scales arrivals, so that two fabrics can be given the same flows.
  Rate gpu_rate;
};

/// Jobs that repeat their collectives, or a list of flows.
using Demand = std::variant<Iterations, Traffic>;

struct PlayTerms {
  RoutingKind routing = RoutingKind::shortest;
  SimulationTerms simulation;
  /// At the start, and known to all. Empty is perfect.
  Health health;
  /// Only flows between these pairs are played, if it is set.
  std::function<bool(Gpu, Gpu)> keeps;
};

/// One undisturbed AlltoAll is played by destinations, and all else flow by flow. Throws
/// InputError.
Played play(const Topology& topology, const Demand& demand, const PlayTerms& terms);

/// Throws InputError.
Traffic traffic_of(const Demand& demand, std::uint64_t seed);

/// The one AlltoAll that each job runs among all its GPUs, if that is all of the demand.
const Collective* lone_alltoall(const Demand& demand);

}  // namespace rocelab::fabric
