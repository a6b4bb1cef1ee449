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

constexpr std::size_t udp_bytes = 8;
constexpr std::size_t icrc_bytes = 4;
constexpr std::uint8_t protocol_udp = 17;
constexpr unsigned migrated = 0x40;
constexpr std::uint8_t hop_limit = 64;
constexpr std::uint16_t dont_fragment = 0x4000;

constexpr std::size_t ip_bytes(IpVersion version) { return version == IpVersion::v4 ? 20 : 40; }
constexpr std::size_t padding(std::size_t payload_bytes) { return -payload_bytes % 4; }

constexpr std::size_t ip_offset(bool tagged) {
  return ethernet::header + (tagged ? ethernet::vlan_tag : 0);
}

std::size_t datagram_bytes(Opcode opcode, std::size_t payload_bytes) {
  return udp_bytes + bth_bytes + info(opcode).extension_bytes + payload_bytes +
         padding(payload_bytes) + icrc_bytes;
}

void append_ip(Frame& frame, const Route& route, std::uint8_t traffic_class, std::size_t datagram) {
  if (route.source.version() == IpVersion::v4) {
    const std::size_t total = ip_bytes(IpVersion::v4) + datagram;
    append_big_endian(frame, ethernet::type_ipv4, 2);
    append_big_endian(frame, 0x4500U | traffic_class, 2);
    append_big_endian(frame, total, 2);
    append_big_endian(frame, dont_fragment, 4);
    append_big_endian(frame, (hop_limit << 8) | protocol_udp, 2);
    append_big_endian(frame, ~fold(ipv4_route_sum(route) + total + traffic_class), 2);
  } else {
    append_big_endian(frame, ethernet::type_ipv6, 2);
    append_big_endian(frame, (6U << 28) | (unsigned{traffic_class} << 20), 4);
    append_big_endian(frame, datagram, 2);
    append_big_endian(frame, (protocol_udp << 8) | hop_limit, 2);
  }
  append(frame, route.source.octets());
  append(frame, route.destination.octets());
}

void append_transport(Frame& frame, const Packet& packet) {
  constexpr unsigned becn = 0x40;
  const OpcodeInfo& opcode = info(packet.opcode);
  append_big_endian(frame, static_cast<std::uint8_t>(packet.opcode), 1);
  append_big_endian(
      frame,
      (packet.is_cnp() || packet.migreq0 ? 0 : migrated) | (padding(packet.payload_bytes) << 4), 1);
  append_big_endian(frame, 0xffff, 2);  // the default partition
  append_big_endian(frame, packet.is_cnp() ? becn : 0, 1);
  append_big_endian(frame, number_of(packet.destination_qp), 3);
  append_big_endian(frame, packet.ack_request ? 0x80 : 0, 1);
  append_big_endian(frame, packet.psn.value(), 3);

  append(frame, Octets(extension_of(packet)).first(opcode.extension_bytes));
}

void fill_with_pattern(std::span<std::uint8_t> payload, const Packet& packet) {
  for (std::size_t at = 0; at < payload.size(); at += 4) {
    const std::uint32_t word = htonl(pattern_word(packet, static_cast<std::uint32_t>(at / 4)));
    std::memcpy(&payload[at], &word, sizeof word);
  }
}

void append_payload(Frame& frame, const Packet& packet, Octets given) {
  const std::size_t start = frame.size();
  frame.resize(start + packet.payload_bytes + padding(packet.payload_bytes));
  const std::span<std::uint8_t> padded = std::span(frame).subspan(start);
  if (given.empty()) {
    fill_with_pattern(padded, packet);
    std::ranges::fill(padded.subspan(packet.payload_bytes), 0);
  } else {
    std::ranges::copy(given.first(packet.payload_bytes), padded.begin());
  }
}

Packet packet_in(const Envelope& envelope) {
  Packet packet{.traffic_class = envelope.traffic_class()};
  read_transport(packet, envelope.transport, envelope.transport.size());
  return packet;
}

}  // namespace

bool read_transport(Packet& packet, Octets transport, std::size_t length) {
  const Envelope bth{.transport = transport};
  packet.opcode = bth.opcode();
  packet.destination_qp = bth.destination_qp();
  packet.psn = bth.psn();
  packet.ack_request = bth.ack_request();
  packet.migreq0 = !packet.is_cnp() && (transport[1] & migrated) == 0;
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
  return fold(0x4500 + dont_fragment + ((hop_limit << 8) | protocol_udp) +
              big_endian(route.source.gid().last(4)) + big_endian(route.destination.gid().last(4)));
}

std::size_t payload_offset(const Route& route, Opcode opcode) {
  return ip_offset(route.vlan.has_value()) + ip_bytes(route.source.version()) + udp_bytes +
         bth_bytes + info(opcode).extension_bytes;
}

Octets blank_payload() {
  static constexpr std::array<std::uint8_t, ethernet::longest> zeros{};
  return zeros;
}

Frame build_frame(const Route& route, const Packet& packet, Octets payload, Frame spare) {
  const IpVersion version = route.source.version();
  const bool tagged = route.vlan.has_value();
  const std::size_t datagram = datagram_bytes(packet.opcode, packet.payload_bytes);
  const std::size_t length = frame_length(version, tagged, packet.opcode, packet.payload_bytes);
  Frame frame = std::move(spare);
  frame.clear();
  frame.reserve(length);

  append_big_endian(frame, number_of(route.destination_mac), 6);
  append_big_endian(frame, number_of(route.source_mac), 6);
  if (route.vlan) append_big_endian(frame, (unsigned{ethernet::type_vlan} << 16) | *route.vlan, 4);
  append_ip(frame, route, packet.traffic_class, datagram);
  append_big_endian(frame, route.udp_source_port, 2);
  append_big_endian(frame, roce_udp_port, 2);
  append_big_endian(frame, datagram << 16, 4);  // RoCEv2 sends no UDP checksum
  append_transport(frame, packet);
  append_payload(frame, packet, payload);

  const std::uint32_t crc = icrc(Octets(frame).subspan(ip_offset(tagged)), version);
  for (const int shift : {0, 8, 16, 24}) frame.push_back(static_cast<std::uint8_t>(crc >> shift));
  frame.resize(length);
  return frame;
}

bool Envelope::icrc_ok() const {
  std::uint32_t sent = 0;
  std::memcpy(&sent, packet.data() + packet.size(), sizeof sent);
  return icrc(packet, version) == le32toh(sent);
}

std::optional<Envelope> open_frame(Octets frame) {
  constexpr std::size_t least_datagram = udp_bytes + bth_bytes + icrc_bytes;
  if (frame.size() < ip_offset(false) + ip_bytes(IpVersion::v4) + least_datagram) return {};
  const bool tagged = word_at(frame, 12) == ethernet::type_vlan;
  const std::uint16_t type = word_at(frame, ip_offset(tagged) - 2);
  const Octets ip = frame.subspan(ip_offset(tagged));

  const bool v4 = type == ethernet::type_ipv4 && ip[0] == 0x45 && ip[9] == protocol_udp &&
                  (word_at(ip, 6) & 0x3fff) == 0;
  const bool v6 = type == ethernet::type_ipv6 && (ip[0] >> 4) == 6 && ip[6] == protocol_udp;
  if (!v4 && !v6) return {};
  const IpVersion version = v4 ? IpVersion::v4 : IpVersion::v6;
  const std::size_t total = v4 ? word_at(ip, 2) : ip_bytes(version) + word_at(ip, 4);
  if (total > ip.size() || total < ip_bytes(version) + least_datagram) return {};

  const Octets packet = ip.first(total - icrc_bytes);
  const Octets transport = packet.subspan(ip_bytes(version) + udp_bytes);
  if (word_at(packet, ip_bytes(version) + 2) != roce_udp_port ||
      transport.size() < transport_overhead(transport))
    return {};
  return Envelope{packet, transport, version};
}

std::optional<ParsedFrame> parse_frame(Octets frame) {
  const std::optional<Envelope> envelope = open_frame(frame);
  if (!envelope) return {};
  const Octets ip = envelope->packet;
  const bool v4 = envelope->version == IpVersion::v4;
  ParsedFrame parsed{
      .route = {.source_mac = Mac{big_endian(frame.subspan(6, 6))},
                .destination_mac = Mac{big_endian(frame.first(6))},
                .source = IpAddress(v4 ? ip.subspan(12, 4) : ip.subspan(8, 16)),
                .destination = IpAddress(v4 ? ip.subspan(16, 4) : ip.subspan(24, 16)),
                .udp_source_port = word_at(ip, ip_bytes(envelope->version))},
      .packet = packet_in(*envelope),
      .icrc_ok = envelope->icrc_ok()};
  if (word_at(frame, 12) == ethernet::type_vlan) parsed.route.vlan = word_at(frame, 14);
  return parsed;
}

Octets payload_of(Octets frame) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame);
  if (!parsed) return {};
  return frame.subspan(payload_offset(parsed->route, parsed->packet.opcode),
                       parsed->packet.payload_bytes);
}

bool holds_pattern(Octets frame, const ParsedFrame& parsed) {
  const Packet& packet = parsed.packet;
  const Octets payload =
      frame.subspan(payload_offset(parsed.route, packet.opcode), packet.payload_bytes);
  // The pattern repeats after this many bytes.
  std::array<std::uint8_t, 4096> pattern;
  const std::size_t period = std::min(pattern.size(), payload.size() + padding(payload.size()));
  fill_with_pattern(std::span(pattern).first(period), packet);
  for (std::size_t at = 0; at < payload.size(); at += period) {
    if (std::memcmp(&payload[at], pattern.data(), std::min(period, payload.size() - at)) != 0)
      return false;
  }
  return true;
}

std::optional<std::uint8_t> traffic_class_of(Octets frame) {
  if (frame.size() < ethernet::shortest) return {};
  const std::size_t ip = ip_offset(word_at(frame, 12) == ethernet::type_vlan);
  switch (word_at(frame, ip - 2)) {
    case ethernet::type_ipv4: return frame[ip + 1];
    case ethernet::type_ipv6: return static_cast<std::uint8_t>(word_at(frame, ip) >> 4);
    default: return {};
  }
}

void mark_congested(Frame& frame) {
  const std::size_t ip = ip_offset(word_at(frame, 12) == ethernet::type_vlan);
  if (word_at(frame, ip - 2) == ethernet::type_ipv6) {
    frame[ip + 1] |= ecn::congested << 4;
    return;
  }
  // RFC 1624: the checksum is patched and not made anew, so that a wrong one stays wrong.
  const auto sum = static_cast<std::uint16_t>(~word_at(frame, ip + 10));
  const auto checksum = static_cast<std::uint16_t>(~fold(sum + (~frame[ip + 1] & ecn::congested)));
  frame[ip + 1] |= ecn::congested;
  frame[ip + 10] = static_cast<std::uint8_t>(checksum >> 8);
  frame[ip + 11] = static_cast<std::uint8_t>(checksum);
}

}  // namespace rocelab
