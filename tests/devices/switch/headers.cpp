#include "headers.hpp"

namespace independent_switch {
namespace {

constexpr unsigned type_ipv4 = 0x0800;
constexpr unsigned type_vlan = 0x8100;
constexpr unsigned type_ipv6 = 0x86DD;
constexpr unsigned type_mac_control = 0x8808;
constexpr unsigned opcode_pfc = 0x0101;
constexpr std::uint64_t pause_destination = 0x0180'C200'0001;
constexpr std::uint64_t first_port_address = 0x0253'5700'0000;

constexpr std::size_t source_at = 6;
constexpr std::size_t type_at = 12;
constexpr std::size_t opcode_at = 14;
constexpr std::size_t priorities_at = 16;
constexpr std::size_t quanta_at = 18;
constexpr std::size_t ipv4_checksum_at = 10;
constexpr std::size_t ipv6_header_bytes = 40;

constexpr unsigned ecn_bits = 0b11;

unsigned read16(const Frame& frame, std::size_t at) {
  return unsigned{frame.bytes[at]} << 8 | frame.bytes[at + 1];
}

std::uint64_t read_mac(const Frame& frame, std::size_t at) {
  return std::uint64_t{read16(frame, at)} << 32 | read16(frame, at + 2) << 16 |
         read16(frame, at + 4);
}

void write16(Frame& frame, std::size_t at, std::uint64_t value) {
  frame.bytes[at] = static_cast<std::uint8_t>(value >> 8);
  frame.bytes[at + 1] = static_cast<std::uint8_t>(value);
}

void write_mac(Frame& frame, std::size_t at, std::uint64_t mac) {
  write16(frame, at, mac >> 32);
  write16(frame, at + 2, mac >> 16);
  write16(frame, at + 4, mac);
}

bool is_ipv6(const Frame& frame, std::size_t ip_offset) {
  return read16(frame, ip_offset - 2) == type_ipv6;
}

/// The DSCP and the ECN field, which lie four bits higher in IPv6's first word than in IPv4's.
unsigned traffic_class(const Frame& frame, std::size_t ip_offset) {
  return read16(frame, ip_offset) >> (is_ipv6(frame, ip_offset) ? 4 : 0) & 0xFFU;
}

void set_traffic_class(Frame& frame, unsigned value) {
  const std::size_t ip = frame.ip_offset;
  const unsigned before = read16(frame, ip);
  if (is_ipv6(frame, ip)) {
    write16(frame, ip, (before & 0xF00FU) | value << 4);
    return;
  }
  const unsigned after = (before & 0xFF00U) | value;
  write16(frame, ip, after);
  // The checksum is updated incrementally, in ones' complement arithmetic.
  unsigned sum = (read16(frame, ip + ipv4_checksum_at) ^ 0xFFFFU) + (before ^ 0xFFFFU) + after;
  while (sum > 0xFFFFU) sum = (sum & 0xFFFFU) + (sum >> 16);
  write16(frame, ip + ipv4_checksum_at, sum ^ 0xFFFFU);
}

}  // namespace

Headers parse_headers(const Frame& frame) {
  Headers headers{.destination = read_mac(frame, 0), .source = read_mac(frame, source_at)};
  std::size_t at = type_at;
  headers.is_mac_control = read16(frame, at) == type_mac_control;
  if (read16(frame, at) == type_vlan) {
    headers.pcp = read16(frame, at + 2) >> 13;
    at += 4;
  }
  const unsigned type = read16(frame, at);
  if (type != type_ipv4 && type != type_ipv6) return headers;
  const std::size_t ip = at + 2;
  headers.ip_offset = ip;
  headers.ip_length =
      type == type_ipv4 ? read16(frame, ip + 2) : read16(frame, ip + 4) + ipv6_header_bytes;
  headers.dscp = traffic_class(frame, ip) >> 2;
  return headers;
}

bool is_ipv6(const Frame& frame) { return frame.ip_offset != 0 && is_ipv6(frame, frame.ip_offset); }

bool is_ecn_capable(const Frame& frame) {
  return frame.ip_offset != 0 && (traffic_class(frame, frame.ip_offset) & ecn_bits) != 0;
}

void mark_congestion(Frame& frame) {
  set_traffic_class(frame, traffic_class(frame, frame.ip_offset) | ecn_bits);
}

void set_dscp(Frame& frame, unsigned dscp) {
  set_traffic_class(frame, dscp << 2 | (traffic_class(frame, frame.ip_offset) & ecn_bits));
}

std::optional<Pause> parse_pause(const Frame& frame) {
  if (read16(frame, opcode_at) != opcode_pfc) return std::nullopt;
  Pause pause{.priorities = read16(frame, priorities_at) & 0xFFU};
  for (std::size_t priority = 0; priority < priority_count; ++priority)
    pause.quanta[priority] = static_cast<std::uint16_t>(read16(frame, quanta_at + 2 * priority));
  return pause;
}

void build_pause(Frame& frame, std::size_t port, const Pause& pause) {
  frame.bytes.assign(min_frame_bytes, 0);
  frame.is_complete = true;
  write_mac(frame, 0, pause_destination);
  write_mac(frame, source_at, first_port_address + port);
  write16(frame, type_at, type_mac_control);
  write16(frame, opcode_at, opcode_pfc);
  write16(frame, priorities_at, pause.priorities);
  for (std::size_t priority = 0; priority < priority_count; ++priority)
    write16(frame, quanta_at + 2 * priority, pause.quanta[priority]);
}

}  // namespace independent_switch
