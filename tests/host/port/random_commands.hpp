#pragma once

#include "support/port_bench.hpp"

namespace rocelab::test {

/// Gives a bench of two ports a seeded script of commands and arriving frames, each ahead of its
/// time, and runs it. The script does not depend on the engine.
///
/// No change, pause or acknowledgement comes within a few cycles of a frame that it could affect,
/// since either outcome would then be right.
void play_random_commands(PortBench& bench, std::uint64_t seed);

}  // namespace rocelab::test
