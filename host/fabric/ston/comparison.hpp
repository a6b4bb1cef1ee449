#pragma once

#include "common/parallel.hpp"
#include "fabric/ston/simulation.hpp"

namespace rocelab::fabric {

/// Job lists whose results are averaged: a single trace, or one synthetic mix with several seeds.
using Workload = std::vector<JobList>;

struct PolicyComparison {
  struct Row {
    std::string workload;
    Phases phases = Phases::apart;
    /// Indexed by policy, and then by the workload's job list.
    std::vector<std::vector<Performance>> outcomes;
  };

  /// static, static-spread, ston and best. An ablation adds ston without each of its three parts.
  std::vector<Policy> policies;
  std::vector<Row> rows;
};

/// Simulates every workload under every policy, in parallel. With `ablate`, it also runs the policy
/// `ston` without each of its parts in turn. Throws as `simulate` does.
PolicyComparison compare_policies(const std::vector<Workload>& workloads, const Hardware& hardware,
                                  const StonOptions& options, const std::vector<Phases>& phases,
                                  bool ablate, const ProgressCallback& on_progress = {});

}  // namespace rocelab::fabric
