#include "wire/echo.hpp"

#include "wire/checksum.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

constexpr std::size_t echo_bytes = 8;
constexpr std::uint8_t echo_ttl = 64;

void append_ipv4_echo(Frame& frame, const Route& route) {
  constexpr std::uint8_t icmp = 1;
  constexpr std::uint8_t echo_request = 8;
  append_big_endian(frame, ethernet::type_ipv4, 2);
  const std::size_t ip_start = frame.size();
  // IPv4 with a header of 20 bytes, and the total length.
  append_big_endian(frame, 0x4500'0000 + 20 + echo_bytes, 4);
  append_big_endian(frame, 0, 4);
  append_big_endian(frame, echo_ttl << 24 | icmp << 16, 4);
  append(frame, route.source.octets());
  append(frame, route.destination.octets());
  put_big_endian(std::span(frame).subspan(ip_start + 10, 2), checksum_from(frame, ip_start));

  const std::size_t icmp_offset = frame.size();
  append_big_endian(frame, std::uint64_t{echo_request} << 56, echo_bytes);
  put_big_endian(std::span(frame).subspan(icmp_offset + 2, 2), checksum_from(frame, icmp_offset));
}

void append_ipv6_echo(Frame& frame, const Route& route) {
  constexpr std::uint8_t icmpv6 = 58;
  constexpr std::uint8_t echo_request = 128;
  append_big_endian(frame, ethernet::type_ipv6, 2);
  append_big_endian(frame, 6U << 28, 4);
  append_big_endian(frame, echo_bytes << 16 | icmpv6 << 8 | echo_ttl, 4);
  const std::size_t addresses_offset = frame.size();
  append(frame, route.source.octets());
  append(frame, route.destination.octets());

  const std::size_t icmp_offset = frame.size();
  append_big_endian(frame, std::uint64_t{echo_request} << 56, echo_bytes);
  put_big_endian(std::span(frame).subspan(icmp_offset + 2, 2),
                 checksum_from(frame, addresses_offset, echo_bytes + icmpv6));
}

}  // namespace

Frame build_echo_request(const Route& route) {
  Frame frame;
  append_ethernet(frame, route.destination_mac, route.source_mac, route.vlan);
  route.source.version() == IpVersion::v4 ? append_ipv4_echo(frame, route)
                                          : append_ipv6_echo(frame, route);
  return frame;
}

std::optional<IpOrigin> origin_of(Octets frame) {
  if (frame.size() < ethernet::header + ethernet::vlan_tag) return {};
  const std::size_t start = ethernet::header_of(frame);
  const std::uint16_t type = uint16_at(frame, start - 2);
  const Octets ip = frame.subspan(start);
  if (type == ethernet::type_ipv4 && ip.size() >= 20)
    return IpOrigin{IpAddress(ip.subspan(12, 4)), ip[8]};
  if (type == ethernet::type_ipv6 && ip.size() >= 40)
    return IpOrigin{IpAddress(ip.subspan(8, 16)), ip[7]};
  return {};
}

}  // namespace rocelab
