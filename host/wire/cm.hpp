#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// A message of InfiniBand's connection manager, as RDMA CM uses it for reliable connections. A
/// field that its kind lacks is zero.
struct CmMessage {
  enum class Kind : std::uint8_t {
    request = 0x10,
    reject = 0x12,
    reply,
    ready,
    disconnect,
    disconnected,
  };

  Kind kind = Kind::request;
  std::uint64_t transaction = 0;
  std::uint32_t own_id = 0;
  std::uint32_t peer_id = 0;
  /// The sender's, but in `disconnect` the peer's.
  Qpn qp{};
  /// Of the first request that the sender expects to receive.
  Psn starting_psn;
  /// READs and atomics in flight, either way.
  std::uint8_t reads = 0;
  /// Of the sender's adapter.
  std::uint64_t guid = 0;

  /// Of a request.
  std::uint16_t port = 0;
  std::uint32_t mtu = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t timeout_code = 0;
  /// Of a rejection.
  std::uint16_t reason = 0;

  friend bool operator==(const CmMessage&, const CmMessage&) = default;
};

/// `traffic_class` is that of the frame itself.
Frame build_cm(const Route& route, std::uint8_t traffic_class, const CmMessage& message);

struct ParsedCm {
  Route route;
  CmMessage message;
};

/// Empty unless the frame is intact, and one of those messages.
std::optional<ParsedCm> parse_cm(Octets frame);
/// Of a datagram to the management QP.
std::optional<CmMessage> parse_cm_payload(Octets mad);

}  // namespace rocelab
