#pragma once

#include <chrono>

#include "wire/octets.hpp"

namespace rocelab {

/// As tcpdump.org numbers them. It may hold any value.
enum class LinkType : std::uint16_t {
  ethernet = 1,
  raw_ip = 101,
  linux_cooked = 113,
  erf = 197,
  ipv4 = 228,
  ipv6 = 229,
  infiniband = 247,
  linux_cooked_2 = 276,
};

struct CapturedFrame {
  /// From zero to 2^62.
  std::chrono::nanoseconds since_epoch{};
  Octets bytes;
  /// Before a snap length cut it.
  std::uint32_t length = 0;
  LinkType link = LinkType::ethernet;
  /// Differs between interfaces, and between files that overlap in time.
  std::uint32_t origin = 0;
};

}  // namespace rocelab
