#pragma once

#include "common/command/command.hpp"
#include "fabric/deploy/plan.hpp"

// The planner's commands: `rocelab fabric ...` and `rocelab ston ...`.
namespace rocelab::cli {

/// Gives the ECN and PFC settings for a profile's name. Profiles belong to the tester, so the
/// planner cannot read them itself.
using QosReader = fabric::Qos (*)(const std::string& profile);

std::vector<Command> fabric_topology_commands();
std::vector<Command> fabric_traffic_commands();
std::vector<Command> fabric_deployment_commands(QosReader read_qos);
std::vector<Command> ston_simulation_commands();
std::vector<Command> ston_plan_commands();

}  // namespace rocelab::cli
