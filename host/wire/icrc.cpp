#include "wire/icrc.hpp"

#include <array>

#include "wire/crc.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t polynomial = 0xedb88320;
/// The CRC of the eight 0xff bytes that RoCEv2 puts in place of InfiniBand's local route header.
constexpr std::uint32_t crc_of_prefix = 0x2144df1c;

/// The bits of one header byte that a switch may change. The ICRC treats them as ones.
///
/// Setting them would need a copy of the packet. A CRC is linear, so the same result comes from
/// XORing a correction into the CRC's initial value. The constructor tabulates that correction for
/// each value of the byte, by running the CRC backwards from the byte's offset to the start.
class VariantBits {
 public:
  consteval VariantBits(std::size_t offset, std::uint8_t bits = 0xff) : offset_(offset) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      std::uint32_t correction = bits & (1U << bit);
      for (std::size_t step = 0; step < 8 * offset; ++step)
        correction = (correction >> 31) != 0 ? (correction ^ polynomial) << 1 | 1 : correction << 1;
      for (unsigned octet = 0; octet < corrections_.size(); ++octet)
        corrections_[octet] ^= (octet >> bit & 1) == 0 ? correction : 0;
    }
  }

  std::uint32_t correction_for(Octets packet) const { return corrections_[packet[offset_]]; }

 private:
  std::size_t offset_;
  std::array<std::uint32_t, 256> corrections_{};
};

// IPv4 offsets: the traffic class, TTL and checksum; the UDP checksum; the BTH's FECN and BECN.
constexpr std::array<VariantBits, 7> variant_v4{1, 8, 10, 11, 26, 27, 32};
// IPv6 offsets: the traffic class, flow label and hop limit; then the same UDP and BTH fields.
constexpr std::array<VariantBits, 8> variant_v6{VariantBits(0, 0x0f), 1, 2, 3, 7, 46, 47, 52};

template <std::size_t count>
std::uint32_t initial_crc(Octets packet, const std::array<VariantBits, count>& variant) {
  std::uint32_t start = crc_of_prefix;
#pragma GCC unroll 8
  for (const VariantBits& bits : variant) start ^= bits.correction_for(packet);
  return start;
}

}  // namespace

std::uint32_t icrc(Octets packet, IpVersion version) {
  const std::uint32_t start =
      version == IpVersion::v4 ? initial_crc(packet, variant_v4) : initial_crc(packet, variant_v6);
  return crc32_of(packet, start);
}

}  // namespace rocelab
