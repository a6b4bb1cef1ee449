#pragma once

#include <optional>

#include "capture/captured_frame.hpp"
#include "wire/packet.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// What a captured frame holds, inside whatever a mirror or a tunnel put round it. Its spans point
/// into the frame.
struct Dissection {
  enum class Kind : std::uint8_t {
    other,
    roce,
    /// UDP to RoCEv2's port, but cut or too short to hold a BTH.
    unreadable_roce,
    pause,
    tcp,
    roce_v1,
    infiniband,
    unknown_link,
  };
  enum class Icrc : std::uint8_t { unchecked, ok, bad };

  /// Of an ERSPAN frame that has a sequence number.
  struct MirrorCount {
    std::uint64_t session = 0;
    std::uint32_t number = 0;
  };

  Kind kind = Kind::other;
  Icrc icrc = Icrc::unchecked;
  /// The snap length took some of the headers that follow the BTH, which `packet` then lacks.
  bool headers_cut = false;
  Mac source_mac{};
  /// The innermost VLAN's id.
  std::optional<std::uint16_t> vlan;
  /// 4 or 16 octets each.
  Octets source;
  Octets destination;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  /// Zero in IPv6.
  std::uint16_t ip_id = 0;
  /// What it cost on the wire that was mirrored.
  std::uint32_t wire_bytes = 0;
  /// Differs between the places at which one packet may be seen: files, interfaces, mirror
  /// sessions, VLANs and hops.
  std::uint64_t vantage = 0;
  std::optional<MirrorCount> mirror;

  Packet packet;
  /// As much as was captured of a RoCEv2 packet's payload, or of a TCP segment's.
  Octets payload;
  Pause pause;
};

/// Takes any bytes.
Dissection dissect(const CapturedFrame& frame);

}  // namespace rocelab
