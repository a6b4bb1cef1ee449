#pragma once

#include "bench/tester.hpp"

namespace rocelab {

/// Returns one DPDK device for each arm: the bench's own, or else virtual devices on its Linux
/// interfaces. The list is empty if the bench has neither.
std::vector<DeviceName> dpdk_devices(const Bench& bench);
/// Returns the polling core of each port.
Cores dpdk_cores(const Bench& bench, std::size_t ports);
/// Waits for a link, and checks its rate. Throws RunError.
Rate await_link(const Nic& nic, const Bench& bench);
/// Chooses how the engine paces and timestamps frames on this NIC.
Timing dpdk_timing(const Nic& nic, const Bench& bench);

/// Makes the `dpdk` engine. It runs on the bench's devices if `setup.live` is set, and otherwise in
/// simulated time.
std::unique_ptr<Tester> make_dpdk_tester(const Bench& bench, const std::vector<TesterPort>& ports,
                                         const TesterOptions& options, const TesterSetup& setup);

}  // namespace rocelab
