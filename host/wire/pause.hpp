#pragma once

#include <array>
#include <optional>

#include "wire/address.hpp"

namespace rocelab {

/// A PFC priority is 0 to 7. A set of priorities is a mask with one bit for each.
using Priority = std::uint8_t;
using Priorities = std::uint8_t;

inline constexpr std::size_t priority_count = 8;
inline constexpr Priorities all_priorities = 0xff;

/// The usual mapping from DSCP to priority, in which eight consecutive DSCPs share a priority.
constexpr Priority priority_of(std::uint8_t traffic_class) { return traffic_class >> 5; }
/// The set that holds only this priority.
constexpr Priorities only(Priority priority) { return static_cast<Priorities>(1U << priority); }

/// A set of DSCPs, with a bit for each.
struct Dscps {
  std::uint64_t bits = 0;

  constexpr bool has(unsigned dscp) const { return ((bits >> dscp) & 1) != 0; }
  /// Returns the priorities that `priority_of` gives these DSCPs.
  constexpr Priorities priorities() const {
    Priorities all = 0;
    for (unsigned dscp = 0; dscp < 64; ++dscp) {
      if (has(dscp)) all |= only(priority_of(static_cast<std::uint8_t>(dscp << 2)));
    }
    return all;
  }
  friend constexpr auto operator<=>(Dscps, Dscps) = default;
};

/// A PFC frame. It replaces the timers of the priorities that it names; a time of zero is an XON.
struct Pause {
  static constexpr std::size_t quantum_bytes = 64;
  static constexpr std::uint16_t max_quanta = 0xffff;

  Priorities priorities = 0;
  /// Each priority's pause time. One quantum is the time of `quantum_bytes` at the link's rate.
  std::array<std::uint16_t, priority_count> quanta{};

  static Pause of(Priorities priorities, std::uint16_t quanta);

  friend bool operator==(const Pause&, const Pause&) = default;
};

/// Builds a PFC frame, reusing the memory of `spare`.
Frame build_pause(Mac source, const Pause& pause, Frame spare = {});

/// An 802.3x pause of the whole link is returned as a pause of all eight priorities.
std::optional<Pause> parse_pause(Octets frame);

/// Like `parse_pause`, given the bytes that follow the MAC control EtherType.
std::optional<Pause> parse_mac_control(Octets body);

/// Whether this is a MAC control frame, with or without a VLAN tag. Switches never forward these.
bool is_mac_control(Octets frame);

}  // namespace rocelab
