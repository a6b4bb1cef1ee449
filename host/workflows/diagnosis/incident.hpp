#pragma once

#include "workflows/diagnosis/symptom.hpp"
#include "workflows/diagnosis/twin.hpp"

namespace rocelab {

/// The input to localization: a scenario, its runs on a bench, and the bench's measured devices.
struct Incident {
  Scenario scenario;
  /// The file from which `scenario` was read.
  std::string scenario_text;
  /// The bench's `seeds_per_comparison` runs, with consecutive seeds from `first_seed`. The twins
  /// use the same seeds.
  std::vector<RunResult> bench_runs;
  std::uint64_t first_seed = 1;
  Network network;
  std::vector<DeviceUnderTest> duts;
  /// Groups of metrics that replace the scenario's own. A group is used only if the earlier ones
  /// show no symptom.
  std::vector<MetricList> metrics;

  /// The index of the DUT that is a QP's sender or receiver. Empty if the tester or a reference
  /// device has that role.
  std::optional<std::size_t> dut_of(const QpResult& qp, Role role) const {
    if (scenario.play == (role == Role::sender ? Play::sender : Play::receiver)) return {};
    const Flow& flow = scenario.flows[qp.flow];
    const std::optional<std::string>& name = role == Role::sender ? flow.from : flow.to;
    for (std::size_t index = 0; index < duts.size(); ++index) {
      const DeviceId& id = duts[index].id;
      if (id.role == role && name.value_or(id.name) == id.name) return index;
    }
    return {};
  }
};

}  // namespace rocelab
