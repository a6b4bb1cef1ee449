#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// An InfiniBand connection manager (CM) message, as RDMA CM uses it for reliable connections.
/// Fields that the message's kind does not have are zero. "Local" is the end that sends the
/// message, whether it is a requester or a responder, and "remote" is the other end.
struct CmMessage {
  /// Each value is the message's MAD attribute ID.
  enum class Kind : std::uint8_t {
    request = 0x10,  // REQ
    reject = 0x12,   // REJ
    reply,           // REP
    ready,           // RTU
    disconnect,      // DREQ
    disconnected,    // DREP
  };

  Kind kind = Kind::request;
  std::uint64_t transaction = 0;
  /// The local and remote communication IDs.
  std::uint32_t own_id = 0;
  std::uint32_t peer_id = 0;
  /// The local QP, except in a DREQ, which names the remote QP.
  Qpn qp{};
  /// The PSN of the first request that the local end expects to receive.
  Psn starting_psn;
  /// The most outstanding READs and atomics: both initiator depth and responder resources.
  std::uint8_t reads = 0;
  /// The GUID of the local channel adapter.
  std::uint64_t guid = 0;

  /// The listener's RDMA CM port. This field and the next three are only in a REQ.
  std::uint16_t port = 0;
  std::uint32_t mtu = 0;
  std::uint8_t traffic_class = 0;
  /// The local ACK timeout is 4.096 us times 2 to this power.
  std::uint8_t timeout_code = 0;
  /// The reason code of a REJ.
  std::uint16_t reason = 0;

  friend bool operator==(const CmMessage&, const CmMessage&) = default;
};

/// `traffic_class` goes in this frame's IP header; the connection's own class is in `message`.
Frame build_cm(const Route& route, std::uint8_t traffic_class, const CmMessage& message);

struct ParsedCm {
  Route route;
  CmMessage message;
};

/// Empty unless the frame has a valid ICRC and holds one of the messages above.
std::optional<ParsedCm> parse_cm(Octets frame);
/// Parses the management datagram (MAD) that is the payload of a packet to QP 1.
std::optional<CmMessage> parse_cm_payload(Octets mad);

}  // namespace rocelab
