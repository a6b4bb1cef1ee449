#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// The length of such a frame without FCS, after padding to Ethernet's shortest.
std::size_t frame_length(IpVersion version, bool tagged, Opcode opcode, std::size_t payload_bytes);

std::size_t payload_offset(const Route& route, Opcode opcode);

/// The frame for a packet, with its payload from the front of `payload`. If that is empty, word i
/// of the payload is `pattern_word(packet, i)`, big-endian.
Frame build_frame(const Route& route, const Packet& packet, Octets payload = {});

/// Names the QP, the PSN and its own place, so that misplaced data can be told from right data.
constexpr std::uint32_t pattern_word(const Packet& packet, std::uint32_t index) {
  return ((packet.psn.value() ^ (number_of(packet.destination_qp) << 10)) << 10) | (index % 1024);
}

/// The ones' complement sum of the IPv4 header's words, with class, length and checksum zero.
std::uint16_t ipv4_route_sum(const Route& route);

struct ParsedFrame {
  Route route;
  Packet packet;
  bool icrc_ok = false;
};

/// Empty unless `frame` holds a whole RoCEv2 packet, after at most one VLAN tag, with no IP options
/// or fragmentation. Bytes past the IP length are ignored.
std::optional<ParsedFrame> parse_frame(Octets frame);

/// Empty unless `parse_frame` takes the frame.
Octets payload_of(Octets frame);

bool holds_pattern(Octets frame, const ParsedFrame& parsed);

/// Of any IP frame.
std::optional<std::uint8_t> traffic_class_of(Octets frame);
/// Sets an IP frame's ECN to "congestion experienced", as a switch does.
void mark_congested(Frame& frame);

}  // namespace rocelab
