#pragma once

#include "fabric/catalogue.hpp"
#include "fabric/description.hpp"
#include "fabric/planning/costs.hpp"
#include "fabric/routing/routing.hpp"
#include "fabric/ston/policy.hpp"
#include "fabric/traffic/patterns.hpp"

namespace rocelab::fabric {

struct ComparisonOptions {
  /// The mean total rate of a GPU's ports. Each topology's cable rates are scaled to give this,
  /// which makes the comparison fair.
  Rate gpu_rate = gbps(400);
  TopologyOptions topology;
  RoutingOptions routing;
  /// The policy that places and routes the jobs on STON topologies.
  Policy ston;
  Prices prices;
};

/// One topology's results in a comparison.
struct ComparedTopology {
  std::string name;
  /// The rate of GPU 0's first fabric port, after scaling.
  Rate port_rate;
  Description description;
  Bill bill;
  /// Each job's communication time in one iteration.
  std::vector<Nanoseconds> communication;

  /// `bisection` divided by what half of the GPUs can send at the rate `unit_rate`. A non-blocking
  /// fat-tree scores 1, whether `unit_rate` is the rate of a port or of a whole GPU.
  double fat_tree_multiple(Rate bisection, Rate unit_rate) const {
    const std::uint64_t half = description.parts.gpus / 2;
    return bytes_per_ns(bisection) / bytes_per_ns(unit_rate) / static_cast<double>(half);
  }
};

struct TopologyComparison {
  std::vector<TrainingJob> jobs;
  std::vector<ComparedTopology> topologies;
};

/// Runs the same jobs on each topology. `jobs_for` makes the jobs, given the GPU count of the
/// smallest topology. Throws InputError.
TopologyComparison evaluate_topologies(
    const Words& topologies, const ComparisonOptions& options,
    const std::function<std::vector<TrainingJob>(std::uint32_t)>& jobs_for);

}  // namespace rocelab::fabric
