#include "fabric/ston/comparison.hpp"

namespace rocelab::fabric {

PolicyComparison compare_policies(const std::vector<Workload>& workloads, const Hardware& hardware,
                                  const StonOptions& options, const std::vector<Phases>& phases,
                                  bool ablate, const ProgressCallback& on_progress) {
  using enum Policy::Kind;
  PolicyComparison comparison{{{fixed}, {fixed_spread}, {ston}, {best}}};
  for (std::size_t part = 0; ablate && part < Policy::part_names().size(); ++part)
    comparison.policies.emplace_back().leave_out(static_cast<Policy::Part>(part));

  comparison.rows.reserve(phases.size() * workloads.size());
  std::vector<std::function<void()>> tasks;
  for (const Phases phase_model : phases) {
    for (const Workload& workload : workloads) {
      PolicyComparison::Row& row =
          comparison.rows.emplace_back(PolicyComparison::Row{workload.front().name, phase_model});
      // The tasks keep references to the outcomes, so those must not move.
      row.outcomes.reserve(comparison.policies.size());
      for (Policy policy : comparison.policies) {
        std::vector<Performance>& outcomes = row.outcomes.emplace_back(workload.size());
        StonOptions run_options = options;
        run_options.phases = policy.phases = phase_model;
        for (std::size_t run = 0; run < workload.size(); ++run) {
          tasks.emplace_back(
              [&outcome = outcomes[run], &list = workload[run], &hardware, policy, run_options] {
                outcome = simulate(list, hardware, policy, run_options);
              });
        }
      }
    }
  }
  in_parallel(tasks.size(), [&](std::size_t task) { tasks[task](); }, on_progress);
  return comparison;
}

}  // namespace rocelab::fabric
