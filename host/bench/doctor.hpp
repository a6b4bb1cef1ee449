#pragma once

#include "bench/bench_testbed.hpp"
#include "workflows/diagnosis/checkup.hpp"

namespace rocelab {

/// The external loopback with which to measure a card's cable: none, a cable between the card's two
/// ports, or a loopback plug at the far end of the first port's cable.
enum class CableLoop : std::uint8_t { none, ports, plug };

/// Checks a bench's engine and its path to each real host, and stores a card's calibration. After a
/// check fails, the remaining checks are skipped.
Checkup examine(const Bench& bench, const TestbedOptions& options, CableLoop loop);

}  // namespace rocelab
