#pragma once

#include "bench/bench.hpp"
#include "engine/dpdk/machine.hpp"
#include "workflows/diagnosis/checkup.hpp"

namespace rocelab {

/// Checks that the machine is set up for a bench's DPDK devices, and carries on after a failure. If
/// the devices can be opened, it also checks their links and offloads.
std::vector<Check> examine_dpdk(const Bench& bench, const Machine& machine);

}  // namespace rocelab
