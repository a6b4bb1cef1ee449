#pragma once

#include "bench/tester.hpp"

namespace rocelab {

/// The bench's DPDK devices, or those for its Linux interfaces: one for each arm. Empty if it has
/// neither.
std::vector<DeviceName> dpdk_devices(const Bench& bench);
/// One for each of `ports`.
Cores dpdk_cores(const Bench& bench, std::size_t ports);
/// Waits for a link, and checks its rate. Throws RunError.
Rate await_link(const Nic& nic, const Bench& bench);
Timing dpdk_timing(const Nic& nic, const Bench& bench);

/// The `dpdk` engine: on the bench's devices if the ports are `live`, and otherwise in simulated
/// time.
std::unique_ptr<Tester> make_dpdk_tester(const Bench& bench, const std::vector<TesterPort>& ports,
                                         const TesterOptions& options, const Use& use);

}  // namespace rocelab
