#pragma once

#include <array>

#include "wire/packet.hpp"

namespace rocelab {

/// The extended transport headers (RETH, AETH and so on) as they follow the BTH, padded with zeros.
using Extension = std::array<std::uint8_t, 28>;

Extension extension_of(const Packet& packet);

/// Fills in the headers that the packet's opcode has. `extension` must be long enough for them.
void read_extension(Packet& packet, Octets extension);

}  // namespace rocelab
