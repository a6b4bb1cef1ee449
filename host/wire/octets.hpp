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

/// The big-endian 16-bit and 32-bit numbers at an offset.
constexpr std::uint16_t uint16_at(Octets octets, std::size_t at) {
  return static_cast<std::uint16_t>(octets[at] << 8 | octets[at + 1]);
}

constexpr std::uint32_t uint32_at(Octets octets, std::size_t at) {
  return std::uint32_t{octets[at]} << 24 | octets[at + 1] << 16 | octets[at + 2] << 8 |
         octets[at + 3];
}

/// Writes the low `octets.size()` bytes of `value`, most significant first.
constexpr void put_big_endian(std::span<std::uint8_t> octets, std::uint64_t value) {
  for (std::size_t left = octets.size(); left > 0; --left, value >>= 8)
    octets[left - 1] = static_cast<std::uint8_t>(value);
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
