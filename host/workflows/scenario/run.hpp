#pragma once

#include "testbed/testbed.hpp"
#include "workflows/scenario/plan.hpp"
#include "workflows/scenario/result.hpp"

namespace rocelab {

/// Thrown when a run is interrupted after its first frame.
class RunInterrupted : public RunError {
 public:
  explicit RunInterrupted(RunResult partial)
      : RunError("interrupted"), partial_(std::make_shared<RunResult>(std::move(partial))) {}
  /// The results up to the interruption. They lack the engine's counters.
  const RunResult& partial() const { return *partial_; }

 private:
  std::shared_ptr<const RunResult> partial_;
};

/// Plans and runs a scenario. Throws InputError, before anything is sent, if the testbed cannot run
/// it. Throws RunError if the engine cannot meet its timing, or a host cannot be connected.
RunResult run_scenario(const Scenario& scenario, Testbed& testbed);

/// Runs a scenario that is already planned. The rig must be cabled as the plan says.
RunResult run_plan(const Scenario& scenario, const Plan& plan, Rig& rig, std::uint64_t seed);

}  // namespace rocelab
