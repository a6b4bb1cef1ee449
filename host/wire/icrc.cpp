#include "wire/icrc.hpp"

#include <algorithm>
#include <array>

#include <isa-l/crc.h>

namespace rocelab {

std::uint32_t icrc(Octets packet, IpVersion version) {
  constexpr std::size_t prefix = 8;  // ones, where InfiniBand has its local route header
  constexpr std::size_t udp_and_bth = 20;
  const std::size_t ip_bytes = version == IpVersion::v4 ? 20 : 40;
  const std::size_t headers = ip_bytes + udp_and_bth;

  std::array<std::uint8_t, prefix + 40 + udp_and_bth> masked{};
  std::fill_n(masked.begin(), prefix, 0xff);
  const std::span ip = std::span(masked).subspan(prefix);
  std::ranges::copy(packet.first(headers), ip.begin());

  // What a switch may change counts as ones.
  if (version == IpVersion::v4) {
    ip[1] = ip[8] = ip[10] = ip[11] = 0xff;  // class, TTL, checksum
  } else {
    ip[0] |= 0x0f;
    ip[1] = ip[2] = ip[3] = ip[7] = 0xff;  // class, flow label, hop limit
  }
  const std::span udp = ip.subspan(ip_bytes);
  udp[6] = udp[7] = udp[12] = 0xff;  // checksum, and the BTH's FECN and BECN

  const Octets rest = packet.subspan(headers);
  return crc32_gzip_refl(crc32_gzip_refl(0, masked.data(), prefix + headers), rest.data(),
                         rest.size());
}

}  // namespace rocelab
