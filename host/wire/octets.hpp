#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rocelab {

/// An Ethernet frame from its destination address on, without its FCS.
using Frame = std::vector<std::uint8_t>;
using Octets = std::span<const std::uint8_t>;

constexpr std::uint64_t big_endian(Octets octets) {
  std::uint64_t value = 0;
  for (const std::uint8_t octet : octets) value = (value << 8) | octet;
  return value;
}

inline void append_big_endian(Frame& frame, std::uint64_t value, int size) {
  for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) {
    frame.push_back(static_cast<std::uint8_t>(value >> shift));
  }
}

inline void append(Frame& frame, Octets octets) {
  for (const std::uint8_t octet : octets) frame.push_back(octet);
}

}  // namespace rocelab
