#pragma once

#include "base/parallel.hpp"
#include "fabric/ston/simulation.hpp"

namespace rocelab::fabric {

/// Job lists whose results are averaged: one trace, or one mix with several seeds.
using Workload = std::vector<JobList>;

struct PolicyComparison {
  struct Row {
    std::string workload;
    Phases phases = Phases::apart;
    /// For each policy, one for each of the workload's lists.
    std::vector<std::vector<Performance>> outcomes;
  };

  /// static, static-spread, ston and best, and then ston without each of its parts.
  std::vector<Policy> policies;
  std::vector<Row> rows;
};

/// Plays the same jobs under every policy, on all the cores. Throws as `simulate` does.
PolicyComparison compare_policies(const std::vector<Workload>& workloads, const Hardware& hardware,
                                  const Terms& terms, const std::vector<Phases>& phases,
                                  bool ablate, const Headway& headway = {});

}  // namespace rocelab::fabric
