#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// The length of the frame that holds such a packet, without FCS and padded to Ethernet's minimum.
/// `tagged` says whether it has a VLAN tag.
std::size_t frame_length(IpVersion version, bool tagged, Opcode opcode, std::size_t payload_bytes);

/// Where the payload starts in a frame that `build_frame` made.
std::size_t payload_offset(const Route& route, Opcode opcode);

/// Appends the destination and source addresses, and a VLAN tag if there is one.
void append_ethernet(Frame& frame, Mac destination, Mac source,
                     std::optional<std::uint16_t> vlan = {});

/// Builds the frame for a packet, taking its payload from the front of `payload`. If that is empty,
/// word i of the payload is `pattern_word(packet, i)`, big-endian. Reuses the memory of `spare`.
Frame build_frame(const Route& route, const Packet& packet, Octets payload = {}, Frame spare = {});
/// A run of zeros that is long enough to be any packet's payload.
Octets blank_payload();

/// Word `index` of the test pattern. It encodes the QP, the PSN and the index, so that a receiver
/// can detect data that is corrupt or in the wrong place.
constexpr std::uint32_t pattern_word(const Packet& packet, std::uint32_t index) {
  return ((packet.psn.value() ^ (number_of(packet.destination_qp) << 10)) << 10) | (index % 1024);
}

/// The ones' complement sum of the IPv4 header's words, with the traffic class, the length and
/// the checksum taken as zero. It is constant for a route.
std::uint16_t ipv4_route_sum(const Route& route);

struct ParsedFrame {
  Route route;
  Packet packet;
  bool icrc_ok = false;
};

/// A view of the RoCEv2 packet inside a frame, which decodes BTH fields on demand.
struct PacketView {
  /// `packet` runs from the IP header to the last pad byte. `transport` is its part from the BTH
  /// on.
  Octets packet;
  Octets transport;
  IpVersion version = IpVersion::v4;

  Opcode opcode() const { return Opcode{transport[0]}; }
  Qpn destination_qp() const { return Qpn{uint32_at(transport, 4) % Psn::modulus}; }
  Psn psn() const { return Psn(uint32_at(transport, 8)); }
  bool ack_request() const { return (transport[8] & 0x80) != 0; }
  std::uint8_t traffic_class() const {
    return version == IpVersion::v4 ? packet[1]
                                    : static_cast<std::uint8_t>(packet[0] << 4 | packet[1] >> 4);
  }
  /// Reads the ICRC from the four bytes just past the end of `packet`, which must exist.
  bool icrc_ok() const;
};

/// Accepts the same frames as `parse_frame`, but is faster because it only locates the packet.
std::optional<PacketView> locate_packet(Octets frame);

/// Empty unless `frame` holds a whole RoCEv2 packet, after at most one VLAN tag, with no IP options
/// or fragmentation. Bytes past the IP length are ignored.
std::optional<ParsedFrame> parse_frame(Octets frame);

/// The packet's payload, without padding. Empty if `parse_frame` rejects the frame.
Octets payload_of(Octets frame);
Octets payload_of(Octets frame, const ParsedFrame& parsed);

/// Whether the payload is the test pattern of `pattern_word`.
bool holds_pattern(Octets frame, const ParsedFrame& parsed);

/// The traffic class (DSCP and ECN) of any IP frame. Empty for other frames.
std::optional<std::uint8_t> traffic_class_of(Octets frame);
/// Sets an IP frame's ECN to "congestion experienced", as a switch does.
void mark_congested(Frame& frame);
/// Changes an IP frame's DSCP, as a switch does.
void set_dscp(Frame& frame, std::uint8_t dscp);

}  // namespace rocelab
