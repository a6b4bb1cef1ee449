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
    pause,
    tcp,
    roce_v1,
    infiniband,
    unknown_link,
  };
  enum class Icrc : std::uint8_t { unchecked, ok, bad };

  /// The session and sequence number of an ERSPAN frame.
  struct ErspanSequence {
    std::uint64_t session = 0;
    std::uint32_t number = 0;
  };

  Kind kind = Kind::other;
  Icrc icrc = Icrc::unchecked;
  /// Whether the snap length cut off the extended headers, so that `packet` lacks them.
  bool headers_truncated = false;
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
  /// The byte times that the packet occupied on the original link, with FCS, preamble and gap.
  std::uint32_t wire_bytes = 0;
  /// A hash of where the packet was seen: file, interface, mirror session, VLAN and TTL. It tells a
  /// second capture of one packet from a retransmission.
  std::uint64_t capture_point = 0;
  std::optional<ErspanSequence> mirror;

  Packet packet;
  /// The captured part of a RoCEv2 packet's payload, or of a TCP segment's.
  Octets payload;
  Pause pause;
};

/// Safe to call on any bytes, however malformed.
Dissection dissect(const CapturedFrame& frame);

}  // namespace rocelab
