#pragma once

#include <algorithm>
#include <cstddef>

#include "wire/units.hpp"

// Lengths here count a frame without its FCS.
namespace rocelab::ethernet {

inline constexpr std::size_t header = 14;
inline constexpr std::size_t vlan_tag = 4;
inline constexpr std::size_t shortest = 60;
inline constexpr std::size_t longest = 9596;
inline constexpr std::size_t preamble = 8;
inline constexpr std::size_t fcs = 4;
inline constexpr std::size_t gap = 12;

inline constexpr std::uint16_t type_ipv4 = 0x0800;
inline constexpr std::uint16_t type_arp = 0x0806;
inline constexpr std::uint16_t type_vlan = 0x8100;
inline constexpr std::uint16_t type_ipv6 = 0x86dd;
inline constexpr std::uint16_t type_mac_control = 0x8808;

/// What a frame costs on the wire: padding, FCS, preamble and gap included.
constexpr std::size_t wire_bytes(std::size_t length) {
  return std::max(length, shortest) + fcs + preamble + gap;
}

/// From the first bit of the preamble to the last bit of the FCS.
constexpr Duration first_to_last_bit(std::size_t length, Rate rate) {
  return rate.time_of(preamble + length + fcs);
}

}  // namespace rocelab::ethernet
