#include "wire/icrc.hpp"

#include <array>

#include "wire/crc.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t polynomial = 0xedb88320;
/// The CRC of the eight bytes of ones that stand where InfiniBand has its local route header.
constexpr std::uint32_t after_prefix = 0x2144df1c;

/// Bits that a switch may change, and that therefore count as ones. A CRC is linear, so instead of
/// setting them in a copy of the packet, it is started from a value that has the same effect.
class VariantBits {
 public:
  consteval VariantBits(std::size_t offset, std::uint8_t bits = 0xff) : offset_(offset) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      std::uint32_t effect = bits & (1U << bit);
      for (std::size_t step = 0; step < 8 * offset; ++step)
        effect = (effect >> 31) != 0 ? (effect ^ polynomial) << 1 | 1 : effect << 1;
      for (unsigned octet = 0; octet < effects_.size(); ++octet)
        effects_[octet] ^= (octet >> bit & 1) == 0 ? effect : 0;
    }
  }

  std::uint32_t effect_in(Octets packet) const { return effects_[packet[offset_]]; }

 private:
  std::size_t offset_;
  std::array<std::uint32_t, 256> effects_{};
};

// Class, TTL and checksum; the UDP checksum; and the BTH's FECN and BECN.
constexpr std::array<VariantBits, 7> variant_v4{1, 8, 10, 11, 26, 27, 32};
// Class, flow label and hop limit, and then the same.
constexpr std::array<VariantBits, 8> variant_v6{VariantBits(0, 0x0f), 1, 2, 3, 7, 46, 47, 52};

template <std::size_t count>
std::uint32_t start_for(Octets packet, const std::array<VariantBits, count>& variant) {
  std::uint32_t start = after_prefix;
#pragma GCC unroll 8
  for (const VariantBits& bits : variant) start ^= bits.effect_in(packet);
  return start;
}

}  // namespace

std::uint32_t icrc(Octets packet, IpVersion version) {
  const std::uint32_t start =
      version == IpVersion::v4 ? start_for(packet, variant_v4) : start_for(packet, variant_v6);
  return crc32_of(packet, start);
}

}  // namespace rocelab
