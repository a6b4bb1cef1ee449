#pragma once

#include "bench/bench_testbed.hpp"
#include "diagnosis/checkup.hpp"

namespace rocelab {

/// How a card's frames come back to it, besides within its transceivers: not at all, by a cable
/// between its two ports, or by a loopback plug at the far end of the first port's cable.
enum class CableLoop : std::uint8_t { none, ports, plug };

/// Checks a bench's engine and its way to each real host, and stores a card's calibration. A check
/// that fails leaves those after it skipped.
Checkup examine(const Bench& bench, const TestbedOptions& options, CableLoop loop);

}  // namespace rocelab
