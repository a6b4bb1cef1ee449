#pragma once

#include <chrono>

#include "wire/octets.hpp"

namespace rocelab {

/// The LINKTYPE_ numbers of tcpdump.org. A file may hold values that are not listed here.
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
  /// Clamped to the range 0 to 2^62.
  std::chrono::nanoseconds since_epoch{};
  Octets bytes;
  /// The frame's original length, before the snap length truncated it.
  std::uint32_t length = 0;
  LinkType link = LinkType::ethernet;
  /// Identifies where the frame was captured. It differs between interfaces, and between files that
  /// overlap in time.
  std::uint32_t origin = 0;
  /// The index of the frame's file, among those that are read together.
  std::uint16_t file = 0;

  /// The index of the capturing interface within the file.
  std::uint16_t interface_index() const { return static_cast<std::uint16_t>(origin); }
};

}  // namespace rocelab
