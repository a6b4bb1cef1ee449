#pragma once

#include "connect/testbed.hpp"
#include "scenario/result.hpp"
#include "scenario/scenario.hpp"

namespace rocelab {

/// Plays a scenario with the reference personality. Throws InputError, before anything is sent, if
/// the testbed cannot meet it, and RunError if a host cannot be connected.
RunResult run_scenario(const Scenario& scenario, Testbed& testbed);

}  // namespace rocelab
