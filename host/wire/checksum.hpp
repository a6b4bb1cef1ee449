#pragma once

#include <cstdint>

namespace rocelab {

/// Turns a plain sum of 16-bit words into their one's-complement sum, as IP's checksums need.
constexpr std::uint16_t fold(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum);
}

}  // namespace rocelab
