#pragma once

#include <array>
#include <optional>

#include "wire/address.hpp"

namespace rocelab {

/// 0 to 7; and a set of them, with a bit for each.
using Priority = std::uint8_t;
using Priorities = std::uint8_t;

inline constexpr std::size_t priority_count = 8;
inline constexpr Priorities all_priorities = 0xff;

/// The usual map: eight DSCPs to each priority.
constexpr Priority priority_of(std::uint8_t traffic_class) { return traffic_class >> 5; }
constexpr Priorities only(Priority priority) { return static_cast<Priorities>(1U << priority); }

/// A PFC frame. It replaces the timers of the priorities that it names; a time of zero resumes.
struct Pause {
  static constexpr std::size_t quantum_bytes = 64;
  static constexpr std::uint16_t most_quanta = 0xffff;

  Priorities priorities = 0;
  std::array<std::uint16_t, priority_count> quanta{};

  static Pause of(Priorities priorities, std::uint16_t quanta);

  friend bool operator==(const Pause&, const Pause&) = default;
};

/// It is made in the memory of `spare`.
Frame build_pause(Mac source, const Pause& pause, Frame spare = {});

/// 802.3's pause of the whole link reads as one of every priority.
std::optional<Pause> parse_pause(Octets frame);

/// The same, from what follows the EtherType of MAC control.
std::optional<Pause> parse_mac_control(Octets body);

/// Tagged or not. No switch forwards such a frame.
bool is_mac_control(Octets frame);

}  // namespace rocelab
