#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// The length of such a frame without FCS, after padding to Ethernet's shortest.
std::size_t frame_length(IpVersion version, bool tagged, Opcode opcode, std::size_t payload_bytes);

std::size_t payload_offset(const Route& route, Opcode opcode);

/// The frame for a packet, with its payload from the front of `payload`. If that is empty, word i
/// of the payload is `pattern_word(packet, i)`, big-endian. It is made in the memory of `spare`.
Frame build_frame(const Route& route, const Packet& packet, Octets payload = {}, Frame spare = {});
/// Zeros enough for any packet.
Octets blank_payload();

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

/// Where a frame holds its RoCEv2 packet.
struct Envelope {
  /// From the IP header to the last pad byte, and the part of that from the BTH on.
  Octets packet;
  Octets transport;
  IpVersion version = IpVersion::v4;

  Opcode opcode() const { return Opcode{transport[0]}; }
  Qpn destination_qp() const { return Qpn{word_at(4) % Psn::modulus}; }
  Psn psn() const { return Psn(word_at(8)); }
  bool ack_request() const { return (transport[8] & 0x80) != 0; }
  std::uint8_t traffic_class() const {
    return version == IpVersion::v4 ? packet[1]
                                    : static_cast<std::uint8_t>(packet[0] << 4 | packet[1] >> 4);
  }
  bool icrc_ok() const;

 private:
  std::uint32_t word_at(std::size_t at) const {
    return std::uint32_t{transport[at]} << 24 | transport[at + 1] << 16 | transport[at + 2] << 8 |
           transport[at + 3];
  }
};

/// Empty unless `parse_frame` takes the frame. It reads no more than it must.
std::optional<Envelope> open_frame(Octets frame);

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
