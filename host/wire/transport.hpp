#pragma once

#include "wire/packet.hpp"

// `transport` runs from a BTH on, and holds at least that.
namespace rocelab {

inline constexpr std::size_t bth_bytes = 12;

/// All of a packet's transport part but its payload and ICRC.
inline std::size_t transport_overhead(Octets transport) {
  return bth_bytes + info(Opcode{transport[0]}).extension_bytes + ((transport[1] >> 4) & 3U);
}

/// Fills in all of a blank packet but its traffic class. `length` is that of the transport part on
/// the wire, without ICRC. Returns false if `transport` is too short for the headers after the BTH.
bool read_transport(Packet& packet, Octets transport, std::size_t length);

}  // namespace rocelab
