#pragma once

#include "wire/octets.hpp"

namespace rocelab {

/// Turns a plain sum of 16-bit words into their one's-complement sum, as IP checksums need.
constexpr std::uint16_t fold_carries(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum);
}

/// The Internet checksum of the frame from offset `from` on. `extra` adds a pseudo-header's sum.
constexpr std::uint16_t checksum_from(Octets frame, std::size_t from, std::uint64_t extra = 0) {
  for (std::size_t at = from; at < frame.size(); at += 2) extra += uint16_at(frame, at);
  return static_cast<std::uint16_t>(~fold_carries(extra));
}

}  // namespace rocelab
