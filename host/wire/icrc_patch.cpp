#include "wire/icrc_patch.hpp"

#include "wire/crc.hpp"
#include "wire/octets.hpp"

namespace rocelab {

IcrcPatch::IcrcPatch(std::size_t following) {
  Frame tail(4 + following);
  const auto crc_with = [&](std::uint32_t word) {
    put_big_endian(std::span(tail).first(4), word);
    return crc32_of(tail);
  };
  const std::uint32_t unchanged = crc_with(0);
  for (unsigned bit = 0; bit < 32; ++bit) {
    std::array<std::uint32_t, 256>& table = tables_[bit / 8];
    const unsigned half = 1U << (bit % 8);
    const std::uint32_t effect = crc_with(1U << bit) ^ unchanged;
    for (unsigned lower = 0; lower < half; ++lower) table[half + lower] = table[lower] ^ effect;
  }
}

}  // namespace rocelab
