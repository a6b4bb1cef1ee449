#include "fabric/ston/comparison.hpp"

namespace rocelab::fabric {

PolicyComparison compare_policies(const std::vector<Workload>& workloads, const Hardware& hardware,
                                  const Terms& terms, const std::vector<Phases>& phases,
                                  bool ablate, const Headway& headway) {
  using enum Policy::Kind;
  PolicyComparison comparison{{{fixed}, {fixed_spread}, {ston}, {best}}};
  for (std::size_t part = 0; ablate && part < Policy::part_names().size(); ++part)
    comparison.policies.emplace_back().leave_out(static_cast<Policy::Part>(part));

  comparison.rows.reserve(phases.size() * workloads.size());
  std::vector<std::function<void()>> tasks;
  for (const Phases model : phases) {
    for (const Workload& workload : workloads) {
      PolicyComparison::Row& row =
          comparison.rows.emplace_back(PolicyComparison::Row{workload.front().name, model});
      row.outcomes.assign(comparison.policies.size(), std::vector<Performance>(workload.size()));
      for (std::size_t index = 0; index < comparison.policies.size() * workload.size(); ++index) {
        Policy policy = comparison.policies[index / workload.size()];
        Terms own = terms;
        own.phases = policy.phases = model;
        tasks.emplace_back(
            [&outcome = row.outcomes[index / workload.size()][index % workload.size()],
             &list = workload[index % workload.size()], &hardware, policy,
             own] { outcome = simulate(list, hardware, policy, own); });
      }
    }
  }
  in_parallel(tasks.size(), [&](std::size_t task) { tasks[task](); }, headway);
  return comparison;
}

}  // namespace rocelab::fabric
