#include "cli/commands.hpp"

#include "bench/deploy/switch_qos.hpp"
#include "cli/stored_files.hpp"
#include "common/command/help.hpp"
#include "fabric/commands/commands.hpp"
#include "workflows/commands.hpp"
#include "workflows/common/tester_context.hpp"

namespace rocelab::cli {
namespace {

std::vector<Command> all_commands() {
  std::vector<Command> commands{localize_command(),  probe_command(), qualify_command(),
                                run_command(),       sweep_command(), capture_command(),
                                reproduce_command(), doctor_command()};
  for (Command& command : commands) command.uses_shared_flags = true;
  commands.insert(commands.end(), {analyze_command(), compare_command()});
  for (const std::vector<Command>& group :
       {catalogue_commands(), fabric_topology_commands(), fabric_traffic_commands(),
        fabric_deployment_commands(switch_qos_of), ston_simulation_commands(), ston_plan_commands(),
        help_commands()}) {
    commands.insert(commands.end(), group.begin(), group.end());
  }
  return commands;
}

}  // namespace

int run_program(const Words& arguments) {
  const Program program{
      .purpose = "tests RoCEv2 senders, switches and receivers one at a time, and plans AI fabrics",
      .commands = all_commands(),
      .shared_flags = engine_flags(),
      // Bash completes trait names after `explain`, and after the bench of `probe` and `qualify`.
      .operand_completions = {{"2:explain | [3-9]:probe | [3-9]:qualify", trait_names()}},
      .recognise_file = recognise_file};
  return static_cast<int>(run_command_line(program, arguments));
}

}  // namespace rocelab::cli
