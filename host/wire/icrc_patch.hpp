#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace rocelab {

/// Updates an ICRC after one 32-bit word of the packet changes, without rereading the packet. A CRC
/// is linear, so the effect depends only on which bits changed and on how many bytes follow. An
/// update takes four table look-ups at any packet length.
class IcrcPatch {
 public:
  /// `bytes_after_word` is the number of bytes between the word and the ICRC.
  explicit IcrcPatch(std::size_t bytes_after_word);

  /// What to XOR into the ICRC when `change` is XORed into the word, which is big-endian.
  std::uint32_t of(std::uint32_t change) const {
    return tables_[0][change & 0xff] ^ tables_[1][(change >> 8) & 0xff] ^
           tables_[2][(change >> 16) & 0xff] ^ tables_[3][change >> 24];
  }

 private:
  /// One table for each byte of `change`, the least significant first.
  std::array<std::array<std::uint32_t, 256>, 4> tables_{};
};

}  // namespace rocelab
