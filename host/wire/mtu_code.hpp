#pragma once

#include <bit>
#include <cstdint>

namespace rocelab {

/// InfiniBand's number for an MTU, as RDMA CM and perftest send it: 1 is 256 bytes, and 5 is 4096.
constexpr unsigned code_of_mtu(std::uint32_t mtu) { return std::countr_zero(mtu / 128); }
constexpr std::uint32_t mtu_of_code(unsigned code) { return 128U << code; }

}  // namespace rocelab
