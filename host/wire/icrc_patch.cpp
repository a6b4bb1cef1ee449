#include "wire/icrc_patch.hpp"

#include "wire/crc.hpp"
#include "wire/octets.hpp"

namespace rocelab {

IcrcPatch::IcrcPatch(std::size_t bytes_after_word) {
  Frame tail(4 + bytes_after_word);
  const auto crc_with = [&](std::uint32_t word) {
    put_big_endian(std::span(tail).first(4), word);
    return crc32_of(tail);
  };
  const std::uint32_t crc_of_zeros = crc_with(/*word=*/0);
  for (unsigned bit = 0; bit < 32; ++bit) {
    std::array<std::uint32_t, 256>& table = tables_[bit / 8];
    const unsigned mask = 1U << (bit % 8);
    const std::uint32_t effect = crc_with(1U << bit) ^ crc_of_zeros;
    // The entry for `mask + rest` combines the effect of this bit with that of the lower bits.
    for (unsigned rest = 0; rest < mask; ++rest) table[mask + rest] = table[rest] ^ effect;
  }
}

}  // namespace rocelab
