#pragma once

#include <memory>

#include <rte_mempool.h>

#include "port/dpdk/device_name.hpp"

// DPDK's environment, of which a process has one.
namespace rocelab::eal {

/// Only the first call decides which PCI devices can be had. Throws RunError.
void start(const std::vector<DeviceName>& devices);

/// What DPDK has logged since this was last called, as " (DPDK says: ...)"; or nothing.
std::string complaints();

/// Throws RunError, with DPDK's own words, if a call's result is negative.
void check(int result, const std::string& device, const char* doing, const char* cure);

using Pool = std::unique_ptr<rte_mempool, decltype(&rte_mempool_free)>;

/// Throws RunError.
Pool make_pool(unsigned buffers, std::size_t room, int socket);

}  // namespace rocelab::eal
