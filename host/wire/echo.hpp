#pragma once

#include "wire/packet.hpp"

namespace rocelab {

/// A ping: an ICMP or ICMPv6 echo request with no data.
Frame build_echo_request(const Route& route);

/// The source address of an IP frame, and its TTL or hop limit.
struct IpOrigin {
  IpAddress source;
  std::uint8_t ttl = 0;
};

/// Empty for a frame that is not IP.
std::optional<IpOrigin> origin_of(Octets frame);

}  // namespace rocelab
