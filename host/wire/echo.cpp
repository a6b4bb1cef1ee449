#include "wire/echo.hpp"

#include "wire/checksum.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

constexpr std::size_t echo_bytes = 8;
constexpr std::uint8_t echo_ttl = 64;

/// Of the words from `from` to the frame's end, and `extra`.
std::uint16_t checksum_from(const Frame& frame, std::size_t from, std::uint64_t extra = 0) {
  for (std::size_t at = from; at < frame.size(); at += 2) extra += word_at(frame, at);
  return static_cast<std::uint16_t>(~fold(extra));
}

void append_ipv4_echo(Frame& frame, const Route& route) {
  constexpr std::uint8_t icmp = 1;
  constexpr std::uint8_t echo_request = 8;
  append_big_endian(frame, ethernet::type_ipv4, 2);
  const std::size_t header = frame.size();
  append_big_endian(frame, 0x4500'0000 + 20 + echo_bytes, 4);
  append_big_endian(frame, 0, 4);
  append_big_endian(frame, echo_ttl << 24 | icmp << 16, 4);
  append(frame, route.source.octets());
  append(frame, route.destination.octets());
  put_big_endian(std::span(frame).subspan(header + 10, 2), checksum_from(frame, header));

  const std::size_t echo = frame.size();
  append_big_endian(frame, std::uint64_t{echo_request} << 56, echo_bytes);
  put_big_endian(std::span(frame).subspan(echo + 2, 2), checksum_from(frame, echo));
}

void append_ipv6_echo(Frame& frame, const Route& route) {
  constexpr std::uint8_t icmpv6 = 58;
  constexpr std::uint8_t echo_request = 128;
  append_big_endian(frame, ethernet::type_ipv6, 2);
  append_big_endian(frame, 6U << 28, 4);
  append_big_endian(frame, echo_bytes << 16 | icmpv6 << 8 | echo_ttl, 4);
  const std::size_t addresses = frame.size();
  append(frame, route.source.octets());
  append(frame, route.destination.octets());

  const std::size_t echo = frame.size();
  append_big_endian(frame, std::uint64_t{echo_request} << 56, echo_bytes);
  put_big_endian(std::span(frame).subspan(echo + 2, 2),
                 checksum_from(frame, addresses, echo_bytes + icmpv6));
}

}  // namespace

Frame build_echo_request(const Route& route) {
  Frame frame;
  append_big_endian(frame, number_of(route.destination_mac), 6);
  append_big_endian(frame, number_of(route.source_mac), 6);
  if (route.vlan) append_big_endian(frame, (unsigned{ethernet::type_vlan} << 16) | *route.vlan, 4);
  route.source.version() == IpVersion::v4 ? append_ipv4_echo(frame, route)
                                          : append_ipv6_echo(frame, route);
  return frame;
}

std::optional<IpOrigin> origin_of(Octets frame) {
  if (frame.size() < ethernet::header + ethernet::vlan_tag) return {};
  const bool tagged = word_at(frame, 12) == ethernet::type_vlan;
  const std::size_t start = ethernet::header + (tagged ? ethernet::vlan_tag : 0);
  const std::uint16_t type = word_at(frame, start - 2);
  const Octets ip = frame.subspan(start);
  if (type == ethernet::type_ipv4 && ip.size() >= 20)
    return IpOrigin{IpAddress(ip.subspan(12, 4)), ip[8]};
  if (type == ethernet::type_ipv6 && ip.size() >= 40)
    return IpOrigin{IpAddress(ip.subspan(8, 16)), ip[7]};
  return {};
}

}  // namespace rocelab
