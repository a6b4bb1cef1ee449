#pragma once

#include <cstdint>

#include "wire/octets.hpp"

namespace rocelab {

/// Ethernet's CRC-32, computed by ISA-L. `start` is 0, or the CRC of the preceding bytes. Do not
/// call ISA-L directly, because it leaves the vector registers in a state that slows the caller.
std::uint32_t crc32_of(Octets bytes, std::uint32_t start = 0);

}  // namespace rocelab
