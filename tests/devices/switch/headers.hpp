#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "frame.hpp"

// Reads and edits Ethernet, VLAN, IP and PFC headers. Every frame here has 60 bytes or more.
namespace independent_switch {

struct Headers {
  std::uint64_t destination = 0;
  std::uint64_t source = 0;
  bool is_mac_control = false;
  /// Of the VLAN tag, or 0 without one.
  unsigned pcp = 0;
  /// These three are 0 if the frame is not IP. The length includes the IP header.
  std::size_t ip_offset = 0;
  std::size_t ip_length = 0;
  unsigned dscp = 0;
};

/// The content of an IEEE 802.1Qbb frame. A quantum is 512 bit times, and 0 quanta resume.
struct Pause {
  PriorityMask priorities = 0;
  std::array<std::uint16_t, priority_count> quanta{};
};

Headers parse_headers(const Frame& frame);

bool is_ipv6(const Frame& frame);
bool is_ecn_capable(const Frame& frame);
/// These two need an IP frame, and keep the IPv4 checksum correct.
void mark_congestion(Frame& frame);
void set_dscp(Frame& frame, unsigned dscp);

/// Returns nothing for any other MAC control frame. A port with PFC ignores IEEE 802.3x pauses.
std::optional<Pause> parse_pause(const Frame& frame);
void build_pause(Frame& frame, std::size_t port, const Pause& pause);

}  // namespace independent_switch
