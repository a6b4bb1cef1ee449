#pragma once

#include "cli/command.hpp"

namespace rocelab::cli {

/// Of the commands whose names start with `group`, or of all if none does.
std::string overview(const std::string& group = "");
std::string help_for(const Command& command);

}  // namespace rocelab::cli
