#pragma once

#include <optional>

#include "wire/capture/captured_frame.hpp"
#include "wire/packet.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// The decoded contents of a captured frame, after any mirror or tunnel headers are removed. The
/// spans point into the frame.
struct Dissection {
  enum class Kind : std::uint8_t {
    other,
    roce,
    /// UDP to RoCEv2's port, but truncated or too short to hold a BTH.
    unreadable_roce,
    /// An ACK, a NAK, a response or a CNP that was sent to another UDP port than RoCEv2's.
    misdirected_answer,
    pause,
    tcp,
    roce_v1,
    infiniband,
    unknown_link,
  };
  enum class Icrc : std::uint8_t { unchecked, ok, bad };

  /// FLUSH and ATOMIC WRITE each take one PSN, and an empty READ response answers them. So `packet`
  /// presents them as an empty READ request.
  enum class Placement : std::uint8_t { none, flush, atomic_write };

  /// The innermost protocol that the frame was seen to carry, by its number in the layer below.
  struct Protocol {
    enum class Layer : std::uint8_t { link, ethertype, ip, gre, udp };

    Layer layer = Layer::link;
    std::uint16_t number = 0;

    friend auto operator<=>(const Protocol&, const Protocol&) = default;
  };

  /// The session and sequence number of an ERSPAN frame.
  struct ErspanSequence {
    std::uint64_t session = 0;
    std::uint32_t number = 0;
  };

  Kind kind = Kind::other;
  Icrc icrc = Icrc::unchecked;
  /// Whether the snap length cut off the extended headers, so that `packet` lacks them.
  bool headers_truncated = false;
  Placement placement = Placement::none;
  Protocol protocol;
  Mac source_mac{};
  /// The innermost VLAN's ID.
  std::optional<std::uint16_t> vlan;
  /// The IP addresses, of 4 or 16 octets each.
  Octets source;
  Octets destination;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  /// The IPv4 identification field. It is zero for IPv6.
  std::uint16_t ip_id = 0;
  /// The TTL, or IPv6's hop limit.
  std::uint8_t ttl = 0;
  /// The byte times that the packet occupied on the original link, with FCS, preamble and gap.
  std::uint32_t wire_bytes = 0;
  /// A hash of what captured the frame: file, interface, mirroring switch and mirror session. Both
  /// directions of a link have the same value.
  std::uint64_t sniffer = 0;
  /// A hash of the fields that change along a packet's path: its TTLs and VLANs, and whether it was
  /// copied at a port's ingress or its egress.
  std::uint64_t path_position = 0;
  std::optional<std::uint16_t> erspan_session;
  std::optional<ErspanSequence> mirror;

  Packet packet;
  /// The captured part of a RoCEv2 packet's payload, or of a TCP segment's.
  Octets payload;
  Pause pause;

  /// Tells apart the places where one packet may have been captured.
  std::uint64_t capture_point() const { return sniffer * 0x9e37'79b9'7f4b + path_position; }
};

/// Safe to call on any bytes, however malformed.
Dissection dissect(const CapturedFrame& frame);

}  // namespace rocelab
