#pragma once

#include <variant>

#include "fabric/simulation/flow_simulation.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

/// Training jobs, each of which runs `count` iterations.
struct Iterations {
  std::vector<TrainingJob> jobs;
  std::uint32_t count = 1;
  /// The GPU rate that Collective::load refers to. It is given here, rather than taken from the
  /// topology, so that two fabrics can receive the same flows.
  Rate gpu_rate;
};

/// The traffic to simulate: training jobs, or an explicit list of flows.
using Demand = std::variant<Iterations, Traffic>;

struct SimulationOptions {
  RoutingPolicy routing = RoutingPolicy::shortest;
  FlowOptions simulation;
  /// The cables' health at time 0, which routing already knows. Empty means all healthy.
  Health health;
  /// If set, only flows whose source and destination pass this test are simulated.
  std::function<bool(Gpu, Gpu)> pair_filter;

  bool selects(Gpu from, Gpu to) const {
    return from != to && (!pair_filter || pair_filter(from, to));
  }
};

/// Simulates traffic on a topology. A single AlltoAll without outages normally takes the faster
/// `simulate_equal_flows`, and everything else takes `simulate_flows`. Throws InputError.
SimulationResult simulate_demand(const Topology& topology, const Demand& demand,
                                 const SimulationOptions& options);

/// Expands the demand into individual flows. Throws InputError if there are too many.
Traffic traffic_of(const Demand& demand, std::uint64_t seed);

/// If every job only runs the same AlltoAll, once and among all its GPUs, returns that collective.
/// Otherwise returns null.
const Collective* single_alltoall(const Demand& demand);

}  // namespace rocelab::fabric
