#include "cli/command.hpp"

namespace rocelab::cli {

std::vector<Option> operator+(std::vector<Option> some, const std::vector<Option>& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

std::vector<Option> common_flags() {
  return {{"seed", "N", "seeds everything random; 1 by default"},
          {"json", "", "print one JSON document and nothing else"},
          {"out", "DIR", "also write result.json, report.html and any captures into DIR"}};
}

std::vector<Option> engine_flags() {
  return {
      {"engine", "NAME", "rtl (the default), model, dpdk or xrt; overrides the bench"},
      {"waves", "FILE", "rtl: write an FST trace; each further experiment gets FILE-2, and so on"},
      {"no-idle-skip", "", "rtl: simulate idle cycles too; slower, with the same frames"}};
}

std::vector<Command> all_commands() {
  std::vector<Command> commands{localize_command(),  probe_command(), qualify_command(),
                                run_command(),       sweep_command(), capture_command(),
                                reproduce_command(), doctor_command()};
  for (Command& command : commands) command.has_engine = true;
  commands.insert(commands.end(), {analyze_command(), compare_command(), profiles_command()});
  for (const auto group : {learning_commands, fabric_topology_commands, fabric_simulation_commands,
                           fabric_deployment_commands, ston_simulation_commands,
                           ston_planning_commands, help_commands}) {
    for (Command& command : group()) commands.push_back(std::move(command));
  }
  return commands;
}

}  // namespace rocelab::cli
