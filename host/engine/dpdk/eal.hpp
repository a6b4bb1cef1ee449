#pragma once

#include <memory>

#include <rte_mempool.h>

#include "engine/dpdk/device_name.hpp"

// DPDK's Environment Abstraction Layer (EAL), which is initialised once in a process.
namespace rocelab::eal {

/// Initialises the EAL. Only the first call's PCI devices can be opened later. Throws RunError.
void start(const std::vector<DeviceName>& devices);

/// Takes what DPDK has logged since the last call, formatted as " (DPDK says: ...)". May be empty.
std::string take_log();

/// Throws RunError, quoting DPDK's log, if the `result` of a DPDK call is negative. The message
/// reads "cannot `doing` `device`", and ends with the advice in `cure`.
void check(int result, const std::string& device, const char* doing,
           const char* cure = "run rocelab doctor on this bench");

/// A new name for a pool, a ring or a port. DPDK rejects a name that is in use.
std::string unique_name();

using Pool = std::unique_ptr<rte_mempool, decltype(&rte_mempool_free)>;

/// Creates a pool of mbufs with `data_room` bytes each, on NUMA node `socket`. Throws RunError.
Pool make_pool(unsigned buffers, std::size_t data_room, int socket);

}  // namespace rocelab::eal
