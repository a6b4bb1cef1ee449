#pragma once

#include "bench/bench.hpp"
#include "diagnosis/checkup.hpp"
#include "port/dpdk/machine.hpp"

namespace rocelab {

/// Checks the machine for a bench's DPDK devices, all of it whatever fails; and then, if they can
/// be opened, their links and offloads.
std::vector<Check> examine_dpdk(const Bench& bench, const Machine& machine);

}  // namespace rocelab
