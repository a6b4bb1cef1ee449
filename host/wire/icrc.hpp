#pragma once

#include <cstdint>

#include "wire/address.hpp"

namespace rocelab {

/// The invariant CRC of a RoCEv2 packet, which is sent least significant byte first.
/// `packet` runs from the IP header, without options, to the last pad byte.
std::uint32_t icrc(Octets packet, IpVersion version);

}  // namespace rocelab
