#pragma once

#include "support/shell.hpp"

namespace rocelab::test {

std::string program_path();
/// Runs the built program as a child, and waits for it.
Finished rocelab(Words arguments);

}  // namespace rocelab::test
