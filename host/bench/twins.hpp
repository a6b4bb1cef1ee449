#pragma once

#include "bench/bench.hpp"
#include "diagnosis/replay.hpp"

namespace rocelab {

/// Twins of these devices, on the software engine. Of the bench they keep only what its operator
/// knows: names, link rates, cable delays, the switch's load and the tester's limits.
MakeTwins twins_of(const Bench& bench, std::span<const Patient> patients);

}  // namespace rocelab
