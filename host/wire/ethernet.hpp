#pragma once

#include <algorithm>
#include <cstddef>

#include "common/units.hpp"
#include "wire/octets.hpp"

// Lengths here count a frame without its FCS.
namespace rocelab::ethernet {

// The sizes are in bytes. `shortest` and `longest` limit a frame, and `gap` is the interframe gap.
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

/// The length of a frame's Ethernet header, including its VLAN tag if it has one. The EtherType is
/// the header's last two bytes.
constexpr std::size_t header_of(Octets frame) {
  return uint16_at(frame, 12) == type_vlan ? header + vlan_tag : header;
}

/// The byte times that a frame occupies on the wire, with padding, FCS, preamble and gap.
constexpr std::size_t wire_bytes(std::size_t length) {
  return std::max(length, shortest) + fcs + preamble + gap;
}

/// From the first bit of the preamble to the last bit of the FCS.
constexpr Duration first_to_last_bit(std::size_t length, Rate rate) {
  return rate.time_of(preamble + length + fcs);
}

}  // namespace rocelab::ethernet
