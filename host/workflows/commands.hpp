#pragma once

#include "common/command/command.hpp"

// The tester's commands. Each is defined in the folder of its workflow.
namespace rocelab::cli {

Command analyze_command();
Command capture_command();
Command compare_command();
Command doctor_command();
Command localize_command();
Command probe_command();

Command qualify_command();
Command reproduce_command();
Command run_command();
Command sweep_command();
/// Returns the commands `profiles`, `init`, `examples`, `traits` and `explain`.
std::vector<Command> catalogue_commands();

}  // namespace rocelab::cli
