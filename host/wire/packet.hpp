#pragma once

#include <cstdint>
#include <optional>

#include "wire/address.hpp"
#include "wire/opcode.hpp"
#include "wire/psn.hpp"
#include "wire/units.hpp"

namespace rocelab {

inline constexpr std::uint16_t roce_udp_port = 4791;

/// The low two bits of the traffic class.
namespace ecn {
inline constexpr std::uint8_t capable = 0b10;
inline constexpr std::uint8_t congested = 0b11;
}  // namespace ecn

constexpr std::uint8_t ecn_capable_class(unsigned dscp) {
  return static_cast<std::uint8_t>((dscp << 2) | ecn::capable);
}

/// DSCP 26, which RoCE fabrics usually keep lossless.
inline constexpr std::uint8_t default_traffic_class = ecn_capable_class(26);

/// What stays the same below the BTH in one direction of a connection.
struct Route {
  Mac source_mac{};
  Mac destination_mac{};
  /// Priority, drop bit and VLAN id.
  std::optional<std::uint16_t> vlan;
  IpAddress source;
  IpAddress destination;
  std::uint16_t udp_source_port = 0xc000;

  friend bool operator==(const Route&, const Route&) = default;
};

struct Reth {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t length = 0;

  friend bool operator==(const Reth&, const Reth&) = default;
};

struct Aeth {
  /// An ACK that gives no credit information.
  static constexpr std::uint8_t ack = 0x1f;
  static constexpr std::uint8_t sequence_nak = 0x60;

  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;

  constexpr bool is_ack() const { return syndrome <= ack; }
  constexpr bool is_rnr_nak() const { return (syndrome >> 5) == 1; }

  friend bool operator==(const Aeth&, const Aeth&) = default;
};

struct AtomicEth {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;

  friend bool operator==(const AtomicEth&, const AtomicEth&) = default;
};

/// What changes from one RoCEv2 frame to the next. A header that the opcode lacks is zero.
struct Packet {
  Opcode opcode{};
  Qpn destination_qp{};
  Psn psn;
  bool ack_request = false;
  std::uint8_t traffic_class = 0;
  Reth reth;
  AtomicEth atomic;
  Aeth aeth;
  /// What an atomic found.
  std::uint64_t original = 0;
  /// Or the key that a SEND invalidates.
  std::uint32_t immediate = 0;
  /// Without padding.
  std::uint16_t payload_bytes = 0;

  PacketKind kind() const {
    return opcode == Opcode::acknowledge && !aeth.is_ack() ? PacketKind::nak : info(opcode).kind;
  }
  bool is_data() const { return info(opcode).kind == PacketKind::data; }
  bool is_cnp() const { return opcode == Opcode::cnp; }
  bool is_ack() const { return opcode == Opcode::acknowledge && aeth.is_ack(); }
  bool is_sequence_nak() const {
    return opcode == Opcode::acknowledge && aeth.syndrome == Aeth::sequence_nak;
  }
  bool is_marked() const { return (traffic_class & ecn::congested) == ecn::congested; }

  friend bool operator==(const Packet&, const Packet&) = default;
};

constexpr bool is_mtu(std::uint64_t bytes) {
  return bytes >= 256 && bytes <= 4096 && (bytes & (bytes - 1)) == 0;
}

/// An empty message takes one packet too.
constexpr std::uint32_t packets_in(Bytes message, std::uint32_t mtu) {
  return message.count == 0 ? 1 : static_cast<std::uint32_t>((message.count + mtu - 1) / mtu);
}

}  // namespace rocelab
