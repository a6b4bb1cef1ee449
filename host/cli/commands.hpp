#pragma once

#include "common/text.hpp"

namespace rocelab::cli {

/// Runs the whole program, and returns its exit status.
int run_program(const Words& arguments);

}  // namespace rocelab::cli
