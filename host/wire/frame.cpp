#include "wire/frame.hpp"

#include <cstring>

#include <arpa/inet.h>

#include "wire/checksum.hpp"
#include "wire/ethernet.hpp"
#include "wire/extension.hpp"
#include "wire/icrc.hpp"
#include "wire/transport.hpp"

namespace rocelab {
namespace {

constexpr unsigned migreq_bit = 0x40;
constexpr std::uint8_t hop_limit = 64;
constexpr std::uint16_t dont_fragment = 0x4000;

constexpr std::size_t ip_bytes(IpVersion version) { return version == IpVersion::v4 ? 20 : 40; }
/// The bytes needed to round a payload up to a multiple of four.
constexpr std::size_t padding(std::size_t payload_bytes) { return -payload_bytes % 4; }

constexpr std::size_t ip_offset(bool tagged) {
  return ethernet::header + (tagged ? ethernet::vlan_tag : 0);
}

/// The length of the UDP datagram, from its header to the end of the ICRC.
std::size_t datagram_bytes(Opcode opcode, std::size_t payload_bytes) {
  return udp_bytes + bth_bytes + info(opcode).extension_bytes + payload_bytes +
         padding(payload_bytes) + icrc_bytes;
}

void append_ip(Frame& frame, const Route& route, std::uint8_t traffic_class,
               std::size_t udp_length) {
  if (route.source.version() == IpVersion::v4) {
    const std::size_t ip_length = ip_bytes(IpVersion::v4) + udp_length;
    append_big_endian(frame, ethernet::type_ipv4, 2);
    append_big_endian(frame, 0x4500U | traffic_class, 2);
    append_big_endian(frame, ip_length, 2);
    append_big_endian(frame, dont_fragment, 4);  // an ID of zero, then the flags
    append_big_endian(frame, (hop_limit << 8) | protocol_udp, 2);
    append_big_endian(frame, ~fold_carries(ipv4_route_sum(route) + ip_length + traffic_class), 2);
  } else {
    append_big_endian(frame, ethernet::type_ipv6, 2);
    append_big_endian(frame, (6U << 28) | (unsigned{traffic_class} << 20), 4);
    append_big_endian(frame, udp_length, 2);
    append_big_endian(frame, (protocol_udp << 8) | hop_limit, 2);
  }
  append(frame, route.source.octets());
  append(frame, route.destination.octets());
}

void append_transport(Frame& frame, const Packet& packet) {
  constexpr unsigned becn = 0x40;
  append_big_endian(frame, static_cast<std::uint8_t>(packet.opcode), 1);
  append_big_endian(
      frame,
      (packet.is_cnp() || packet.migreq0 ? 0 : migreq_bit) | (padding(packet.payload_bytes) << 4),
      1);
  append_big_endian(frame, 0xffff, 2);  // the default partition
  append_big_endian(frame, packet.is_cnp() ? becn : 0, 1);
  append_big_endian(frame, number_of(packet.destination_qp), 3);
  append_big_endian(frame, packet.ack_request ? 0x80 : 0, 1);
  append_big_endian(frame, packet.psn.value(), 3);

  append(frame, Octets(extension_of(packet)).first(info(packet.opcode).extension_bytes));
}

void fill_with_pattern(std::span<std::uint8_t> payload, const Packet& packet) {
  for (std::size_t at = 0; at < payload.size(); at += 4) {
    const std::uint32_t word = htonl(pattern_word(packet, static_cast<std::uint32_t>(at / 4)));
    std::memcpy(&payload[at], &word, sizeof word);
  }
}

void append_payload(Frame& frame, const Packet& packet, Octets payload) {
  const std::size_t start = frame.size();
  frame.resize(start + packet.payload_bytes + padding(packet.payload_bytes));
  const std::span<std::uint8_t> padded = std::span(frame).subspan(start);
  if (payload.empty()) {
    fill_with_pattern(padded, packet);
    std::ranges::fill(padded.subspan(packet.payload_bytes), 0);
  } else {
    std::ranges::copy(payload.first(packet.payload_bytes), padded.begin());
  }
}

}  // namespace

bool read_transport(Packet& packet, Octets transport, std::size_t length) {
  const PacketView bth{.transport = transport};
  packet.opcode = bth.opcode();
  packet.destination_qp = bth.destination_qp();
  packet.psn = bth.psn();
  packet.ack_request = bth.ack_request();
  packet.migreq0 = !packet.is_cnp() && (transport[1] & migreq_bit) == 0;
  packet.payload_bytes = static_cast<std::uint16_t>(length - transport_overhead(transport));
  const std::size_t extension = info(packet.opcode).extension_bytes;
  if (transport.size() < bth_bytes + extension) return false;
  if (extension > 0) read_extension(packet, transport.subspan(bth_bytes));
  return true;
}

std::size_t frame_length(IpVersion version, bool tagged, Opcode opcode, std::size_t payload_bytes) {
  return std::max(ethernet::shortest,
                  ip_offset(tagged) + ip_bytes(version) + datagram_bytes(opcode, payload_bytes));
}

std::uint16_t ipv4_route_sum(const Route& route) {
  return fold_carries(0x4500 + dont_fragment + ((hop_limit << 8) | protocol_udp) +
                      big_endian(route.source.gid().last(4)) +
                      big_endian(route.destination.gid().last(4)));
}

std::size_t payload_offset(const Route& route, Opcode opcode) {
  return ip_offset(route.vlan.has_value()) + ip_bytes(route.source.version()) + udp_bytes +
         bth_bytes + info(opcode).extension_bytes;
}

Octets blank_payload() {
  static constexpr std::array<std::uint8_t, ethernet::longest> zeros{};
  return zeros;
}

void append_ethernet(Frame& frame, Mac destination, Mac source, std::optional<std::uint16_t> vlan) {
  append_big_endian(frame, number_of(destination), 6);
  append_big_endian(frame, number_of(source), 6);
  if (vlan) append_big_endian(frame, (unsigned{ethernet::type_vlan} << 16) | *vlan, 4);
}

Frame build_frame(const Route& route, const Packet& packet, Octets payload, Frame spare) {
  const IpVersion version = route.source.version();
  const bool tagged = route.vlan.has_value();
  const std::size_t udp_length = datagram_bytes(packet.opcode, packet.payload_bytes);
  const std::size_t length = frame_length(version, tagged, packet.opcode, packet.payload_bytes);
  Frame frame = std::move(spare);
  frame.clear();
  frame.reserve(length);

  append_ethernet(frame, route.destination_mac, route.source_mac, route.vlan);
  append_ip(frame, route, packet.traffic_class, udp_length);
  append_big_endian(frame, route.udp_source_port, 2);
  append_big_endian(frame, roce_udp_port, 2);
  append_big_endian(frame, udp_length << 16, 4);  // RoCEv2 sends no UDP checksum
  append_transport(frame, packet);
  append_payload(frame, packet, payload);

  const std::uint32_t crc = icrc(Octets(frame).subspan(ip_offset(tagged)), version);
  for (const int shift : {0, 8, 16, 24}) frame.push_back(static_cast<std::uint8_t>(crc >> shift));
  frame.resize(length);
  return frame;
}

bool PacketView::icrc_ok() const {
  std::uint32_t icrc_in_frame = 0;
  std::memcpy(&icrc_in_frame, packet.data() + packet.size(), sizeof icrc_in_frame);
  return icrc(packet, version) == le32toh(icrc_in_frame);
}

std::optional<PacketView> locate_packet(Octets frame) {
  constexpr std::size_t min_udp_length = udp_bytes + bth_bytes + icrc_bytes;
  if (frame.size() < ip_offset(false) + ip_bytes(IpVersion::v4) + min_udp_length) return {};
  const std::size_t header = ethernet::header_of(frame);
  const std::uint16_t type = uint16_at(frame, header - 2);
  const Octets ip = frame.subspan(header);
  // 0x45 is IPv4 without options. 0x3fff covers the more-fragments bit and the fragment offset.
  const bool v4 = type == ethernet::type_ipv4 && ip[0] == 0x45 && ip[9] == protocol_udp &&
                  (uint16_at(ip, 6) & 0x3fff) == 0;
  const bool v6 = type == ethernet::type_ipv6 && (ip[0] >> 4) == 6 && ip[6] == protocol_udp;
  if (!v4 && !v6) return {};
  const IpVersion version = v4 ? IpVersion::v4 : IpVersion::v6;
  const std::size_t ip_length = v4 ? uint16_at(ip, 2) : ip_bytes(version) + uint16_at(ip, 4);
  if (ip_length > ip.size() || ip_length < ip_bytes(version) + min_udp_length) return {};

  const Octets packet = ip.first(ip_length - icrc_bytes);
  const Octets transport = packet.subspan(ip_bytes(version) + udp_bytes);
  if (uint16_at(packet, ip_bytes(version) + 2) != roce_udp_port ||
      transport.size() < transport_overhead(transport))
    return {};
  return PacketView{packet, transport, version};
}

std::optional<ParsedFrame> parse_frame(Octets frame) {
  const std::optional<PacketView> view = locate_packet(frame);
  if (!view) return {};
  const Octets ip = view->packet;
  const bool v4 = view->version == IpVersion::v4;
  ParsedFrame parsed{
      .route = {.source_mac = Mac{big_endian(frame.subspan(6, 6))},
                .destination_mac = Mac{big_endian(frame.first(6))},
                .source = IpAddress(v4 ? ip.subspan(12, 4) : ip.subspan(8, 16)),
                .destination = IpAddress(v4 ? ip.subspan(16, 4) : ip.subspan(24, 16)),
                .udp_source_port = uint16_at(ip, ip_bytes(view->version))},
      .packet = {.traffic_class = view->traffic_class()},
      .icrc_ok = view->icrc_ok()};
  read_transport(parsed.packet, view->transport, view->transport.size());
  if (uint16_at(frame, 12) == ethernet::type_vlan) parsed.route.vlan = uint16_at(frame, 14);
  return parsed;
}

Octets payload_of(Octets frame) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame);
  return parsed ? payload_of(frame, *parsed) : Octets();
}

Octets payload_of(Octets frame, const ParsedFrame& parsed) {
  const Packet& packet = parsed.packet;
  return frame.subspan(payload_offset(parsed.route, packet.opcode), packet.payload_bytes);
}

bool holds_pattern(Octets frame, const ParsedFrame& parsed) {
  const Octets payload = payload_of(frame, parsed);
  // The pattern repeats after this many bytes.
  std::array<std::uint8_t, 4096> pattern;
  const std::size_t period = std::min(pattern.size(), payload.size() + padding(payload.size()));
  fill_with_pattern(std::span(pattern).first(period), parsed.packet);
  for (std::size_t at = 0; at < payload.size(); at += period) {
    if (std::memcmp(&payload[at], pattern.data(), std::min(period, payload.size() - at)) != 0)
      return false;
  }
  return true;
}

std::optional<std::uint8_t> traffic_class_of(Octets frame) {
  if (frame.size() < ethernet::shortest) return {};
  const std::size_t ip_at = ethernet::header_of(frame);
  switch (uint16_at(frame, ip_at - 2)) {
    case ethernet::type_ipv4: return frame[ip_at + 1];
    case ethernet::type_ipv6: return static_cast<std::uint8_t>(uint16_at(frame, ip_at) >> 4);
    default: return {};
  }
}

namespace {

/// Replaces the bits of an IP frame's traffic class that `mask` selects.
void rewrite_traffic_class(Frame& frame, unsigned mask, unsigned bits) {
  const std::size_t ip_at = ethernet::header_of(frame);
  const bool is_ipv6 = uint16_at(frame, ip_at - 2) == ethernet::type_ipv6;
  // The traffic class lies in the header's first 16 bits: at their end in IPv4, and four bits
  // before it in IPv6.
  const unsigned shift = is_ipv6 ? 4 : 0;
  const unsigned before = uint16_at(frame, ip_at);
  const unsigned after = (before & ~(mask << shift)) | bits << shift;
  put_big_endian(std::span(frame).subspan(ip_at, 2), after);
  if (is_ipv6 || after == before) return;
  // Update the checksum incrementally (RFC 1624), so that a wrong checksum stays wrong.
  const unsigned sum = (uint16_at(frame, ip_at + 10) ^ 0xffffU) + (before ^ 0xffffU) + after;
  put_big_endian(std::span(frame).subspan(ip_at + 10, 2),
                 static_cast<std::uint16_t>(~fold_carries(sum)));
}

}  // namespace

void mark_congested(Frame& frame) { rewrite_traffic_class(frame, ecn::congested, ecn::congested); }

void set_dscp(Frame& frame, std::uint8_t dscp) {
  constexpr unsigned dscp_mask = 0xfc;
  rewrite_traffic_class(frame, dscp_mask, unsigned{dscp} << 2);
}

}  // namespace rocelab
