#pragma once

#include "support/port_bench.hpp"

namespace rocelab::test {

/// What a script records and checks. Either gives the same frames.
enum class Watch : std::uint8_t { everything, nothing };

/// Gives a bench of two ports a seeded script of commands and arriving frames, each ahead of its
/// time, and runs it. The script does not depend on the engine.
///
/// No change, pause or acknowledgement comes within a few cycles of a frame that it could affect,
/// since either outcome would then be right.
void play_random_commands(PortBench& bench, std::uint64_t seed, Watch watch = Watch::everything);

}  // namespace rocelab::test
