#pragma once

#include "connect/testbed.hpp"
#include "scenario/plan.hpp"
#include "scenario/result.hpp"

namespace rocelab {

/// A run was interrupted after its first frame.
class CutShort : public RunError {
 public:
  explicit CutShort(RunResult partial)
      : RunError("interrupted"), partial_(std::make_shared<RunResult>(std::move(partial))) {}
  /// Without the engine's counters.
  const RunResult& partial() const { return *partial_; }

 private:
  std::shared_ptr<const RunResult> partial_;
};

/// Throws InputError, before anything is sent, if the testbed cannot meet the scenario; and
/// RunError if the engine cannot be as quick as it asks, or a host cannot be connected.
RunResult run_scenario(const Scenario& scenario, Testbed& testbed);

/// The same, for a scenario that has been planned, on a Rig that is cabled as the plan says.
RunResult run_plan(const Scenario& scenario, const Plan& plan, Rig& rig, std::uint64_t seed);

}  // namespace rocelab
