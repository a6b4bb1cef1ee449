#pragma once

#include "fabric/catalogue.hpp"
#include "fabric/description.hpp"
#include "fabric/planning/costs.hpp"
#include "fabric/routing/routing.hpp"
#include "fabric/ston/policy.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

struct ContestTerms {
  /// Of one GPU's ports together, on average. Every cable of the fabric is scaled to give it.
  Rate gpu_rate = gbps(400);
  TopologyTerms topology;
  RoutingTerms routing;
  Policy ston;
  Prices prices;
};

struct Contender {
  std::string name;
  /// Of a GPU's first port.
  Rate port_rate;
  Description description;
  Bill bill;
  /// Of each job, in one iteration.
  std::vector<Nanoseconds> communication;

  /// A bisection, as a multiple of what half the GPUs can send at this rate each. A full fat-tree
  /// has 1, both at the rate of a port and at that of a GPU.
  double multiple(Rate bisection, Rate each) const {
    const std::uint64_t half = description.parts.gpus / 2;
    return bytes_per_ns(bisection) / bytes_per_ns(each) / static_cast<double>(half);
  }
};

struct Contest {
  std::vector<TrainingJob> jobs;
  std::vector<Contender> contenders;
};

/// Runs the same jobs on each topology. `jobs_for` is told the GPUs of the smallest. Throws
/// InputError.
Contest hold_contest(const Words& topologies, const ContestTerms& terms,
                     const std::function<std::vector<TrainingJob>(std::uint32_t)>& jobs_for);

}  // namespace rocelab::fabric
