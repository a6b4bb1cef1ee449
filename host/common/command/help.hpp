#pragma once

#include "common/command/command.hpp"

namespace rocelab::cli {

/// Lists the commands of a group, such as "fabric". If there is no such group, it lists them all.
std::string overview(const Program& program, const std::string& group = "");
std::string help_for(const Program& program, const Command& command);

/// Returns the commands `completion` and `manual`.
std::vector<Command> help_commands();

}  // namespace rocelab::cli
