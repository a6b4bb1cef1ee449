#include "wire/neighbour.hpp"

#include "wire/checksum.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

// The fixed start of an ARP packet: the EtherType, the hardware type, the protocol type and the two
// address lengths.
constexpr std::uint64_t arp_signature =
    (std::uint64_t{ethernet::type_arp} << 48) | 0x0001'0800'0604;
constexpr std::size_t arp_bytes = 30;

// IPv6 neighbour discovery (RFC 4861), whose hop limit must be 255. Offsets count from the
// EtherType.
constexpr std::uint8_t solicitation = 135;
constexpr std::uint8_t advertisement = 136;
constexpr std::uint8_t protocol_icmpv6 = 58;
constexpr std::uint16_t next_header_and_hop_limit = (protocol_icmpv6 << 8) | 255;
constexpr std::size_t source_at = 10;
constexpr std::size_t icmp_at = 42;
constexpr std::size_t icmp_bytes = 32;

void append_arp(Frame& frame, const NeighbourMessage& arp) {
  append_big_endian(frame, arp_signature, 8);
  append_big_endian(frame, arp.reply ? 2 : 1, 2);
  append_big_endian(frame, number_of(arp.sender_mac), 6);
  append(frame, arp.sender_ip.octets());
  append_big_endian(frame, number_of(arp.target_mac), 6);
  append(frame, arp.target_ip.octets());
}

void append_discovery(Frame& frame, const NeighbourMessage& message) {
  constexpr std::uint32_t solicited_and_overriding = 0x6000'0000;
  const std::size_t start = frame.size();
  append_big_endian(frame, ethernet::type_ipv6, 2);
  append_big_endian(frame, 6U << 28, 4);
  append_big_endian(frame, icmp_bytes, 2);
  append_big_endian(frame, next_header_and_hop_limit, 2);
  append(frame, message.sender_ip.octets());
  if (message.reply) {
    append(frame, message.target_ip.octets());
  } else {
    // The destination is the solicited-node multicast address, ff02::1:ffXX:XXXX.
    append_big_endian(frame, std::uint64_t{0xff02} << 48, 8);
    append_big_endian(frame, 0x01ff, 5);
    append(frame, message.target_ip.octets().last(3));
  }
  append_big_endian(frame, unsigned{message.reply ? advertisement : solicitation} << 24, 4);
  append_big_endian(frame, message.reply ? solicited_and_overriding : 0, 4);
  append(frame, (message.reply ? message.sender_ip : message.target_ip).octets());
  // The option holds the link-layer address of the target (type 2) or of the source (type 1).
  append_big_endian(frame, message.reply ? 0x0201 : 0x0101, 2);
  append_big_endian(frame, number_of(message.sender_mac), 6);

  // The checksum's pseudo-header is the two IP addresses, the ICMP length and the protocol.
  const std::uint16_t sum = checksum_from(frame, start + source_at, icmp_bytes + protocol_icmpv6);
  put_big_endian(std::span(frame).subspan(start + icmp_at + 2, 2), sum);
}

std::optional<NeighbourMessage> parse_arp(Octets body) {
  if (body.size() < arp_bytes || big_endian(body.first(8)) != arp_signature) return {};
  const std::uint64_t operation = big_endian(body.subspan(8, 2));
  if (operation != 1 && operation != 2) return {};
  return NeighbourMessage{.reply = operation == 2,
                          .sender_mac = Mac{big_endian(body.subspan(10, 6))},
                          .sender_ip = IpAddress(body.subspan(16, 4)),
                          .target_mac = Mac{big_endian(body.subspan(20, 6))},
                          .target_ip = IpAddress(body.subspan(26, 4))};
}

/// `body` is the part of `frame` from the EtherType on. The link-layer address option may be
/// absent, so the MACs come from the Ethernet header.
std::optional<NeighbourMessage> parse_discovery(Octets frame, Octets body) {
  if (body.size() < icmp_at + 24 || big_endian(body.first(2)) != ethernet::type_ipv6 ||
      big_endian(body.subspan(8, 2)) != next_header_and_hop_limit ||
      (body[icmp_at] != solicitation && body[icmp_at] != advertisement)) {
    return {};
  }
  const bool reply = body[icmp_at] == advertisement;
  const IpAddress icmp_target(body.subspan(icmp_at + 8, 16));
  return NeighbourMessage{.reply = reply,
                          .sender_mac = Mac{big_endian(frame.subspan(6, 6))},
                          .sender_ip = reply ? icmp_target : IpAddress(body.subspan(source_at, 16)),
                          .target_mac = Mac{reply ? big_endian(frame.first(6)) : 0},
                          .target_ip = reply ? IpAddress(body.subspan(26, 16)) : icmp_target};
}

}  // namespace

Frame build_neighbour_message(const NeighbourMessage& message) {
  const bool v4 = message.target_ip.version() == IpVersion::v4;
  // The Ethernet address of the target's solicited-node multicast group.
  const Mac multicast{0x3333'ff00'0000 | big_endian(message.target_ip.octets().last(3))};
  const Mac destination = message.reply ? message.target_mac : v4 ? broadcast_mac : multicast;
  Frame frame;
  append_ethernet(frame, destination, message.sender_mac, message.vlan);
  v4 ? append_arp(frame, message) : append_discovery(frame, message);
  return frame;
}

std::optional<NeighbourMessage> parse_neighbour_message(Octets frame) {
  if (frame.size() < ethernet::header + ethernet::vlan_tag) return {};
  const bool tagged = big_endian(frame.subspan(12, 2)) == ethernet::type_vlan;
  const Octets body = frame.subspan(tagged ? 16 : 12);
  std::optional<NeighbourMessage> message = parse_arp(body);
  if (!message) message = parse_discovery(frame, body);
  if (message && tagged) message->vlan = big_endian(frame.subspan(14, 2));
  return message;
}

}  // namespace rocelab
