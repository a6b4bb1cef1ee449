#pragma once

#include "wire/packet.hpp"

// In these functions, `transport` starts at a BTH and holds at least the whole BTH.
namespace rocelab {

inline constexpr std::uint8_t protocol_udp = 17;
inline constexpr std::size_t udp_bytes = 8;
inline constexpr std::size_t bth_bytes = 12;
inline constexpr std::size_t icrc_bytes = 4;

/// perftest's default for a QP's local ACK timeout: 4.096 us times 2 to this power, or 67 ms.
inline constexpr unsigned standard_timeout_code = 14;

/// The bytes of the BTH, the extended headers and the padding.
inline std::size_t transport_overhead(Octets transport) {
  return bth_bytes + info(Opcode{transport[0]}).extension_bytes + ((transport[1] >> 4) & 3U);
}

/// Fills in every field of a zeroed `packet` except its traffic class. `length` is the packet's
/// size on the wire from the BTH on, without the ICRC. Returns false if `transport` ends before the
/// extended headers do, as in a truncated capture.
bool read_transport(Packet& packet, Octets transport, std::size_t length);

}  // namespace rocelab
