#pragma once

#include <cstdint>

#include "wire/octets.hpp"

// Every use of ISA-L goes through these, which tidy up after it.
namespace rocelab {

/// Ethernet's. `start` is 0, or the CRC of the bytes before.
std::uint32_t crc32_of(Octets bytes, std::uint32_t start = 0);

/// ECMA-182, reflected.
std::uint64_t crc64_of(Octets bytes);

}  // namespace rocelab
