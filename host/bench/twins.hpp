#pragma once

#include "bench/bench.hpp"
#include "workflows/diagnosis/twin_runner.hpp"

namespace rocelab {

/// Returns a factory of testbeds that hold twins of these devices, on the `model` engine. The twins
/// keep only what the bench's operator knows: names, link rates, cable delays, the switch's load
/// and the tester's limits.
MakeTwins twins_of(const Bench& bench, std::span<const DeviceUnderTest> duts);

}  // namespace rocelab
