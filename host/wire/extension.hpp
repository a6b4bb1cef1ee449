#pragma once

#include <array>

#include "wire/packet.hpp"

namespace rocelab {

/// The headers between a BTH and the payload, followed by zeros.
using Extension = std::array<std::uint8_t, 28>;

Extension extension_of(const Packet& packet);

/// Fills in the headers that the packet's opcode has. `extension` must be long enough for them.
void read_extension(Packet& packet, Octets extension);

}  // namespace rocelab
