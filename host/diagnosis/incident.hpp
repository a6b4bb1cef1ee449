#pragma once

#include "diagnosis/symptom.hpp"
#include "diagnosis/twin.hpp"

namespace rocelab {

/// A scenario that was played on a bench, and the bench's devices.
struct Incident {
  Scenario scenario;
  /// One for each paired seed, from `first_seed` on.
  std::vector<RunResult> seen;
  std::uint64_t first_seed = 1;
  bool live = false;
  std::vector<Patient> patients;
  /// Figures to judge by instead of the scenario's own: each list only if those before it show
  /// nothing.
  std::vector<std::vector<Gauge>> gauges;

  /// Which patient is a QP's sender, or its receiver. None if the tester is, or a reference device.
  std::optional<std::size_t> patient_in(const QpResult& qp, Role role) const {
    if (scenario.play == (role == Role::sender ? Play::sender : Play::receiver)) return {};
    const Flow& flow = scenario.flows[qp.flow];
    const std::optional<std::string>& name = role == Role::sender ? flow.from : flow.to;
    for (std::size_t index = 0; index < patients.size(); ++index) {
      const DeviceId& id = patients[index].id;
      if (id.role == role && name.value_or(id.name) == id.name) return index;
    }
    return {};
  }
};

}  // namespace rocelab
