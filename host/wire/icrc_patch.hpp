#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rocelab {

/// A CRC is linear: what a change to one word does to it depends only on the change, and on how
/// many bytes follow. So a packet's ICRC can be had from that of its template, at any length, for
/// four look-ups.
class IcrcPatch {
 public:
  /// `following` bytes lie between the word and the ICRC.
  explicit IcrcPatch(std::size_t following);

  /// What to XOR into the ICRC when `change` is XORed into the word, which is big-endian.
  std::uint32_t of(std::uint32_t change) const {
    return tables_[0][change & 0xff] ^ tables_[1][(change >> 8) & 0xff] ^
           tables_[2][(change >> 16) & 0xff] ^ tables_[3][change >> 24];
  }

 private:
  std::array<std::array<std::uint32_t, 256>, 4> tables_{};
};

}  // namespace rocelab
