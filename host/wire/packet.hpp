#pragma once

#include <cstdint>
#include <optional>

#include "wire/address.hpp"
#include "wire/opcode.hpp"
#include "wire/psn.hpp"
#include "wire/units.hpp"

namespace rocelab {

inline constexpr std::uint16_t roce_udp_port = 4791;

/// Where the connection manager's messages go.
inline constexpr Qpn management_qp{1};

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

struct Deth {
  std::uint32_t qkey = 0;
  /// A reserved byte, and the QP's number.
  std::uint32_t source_qp = 0;

  friend bool operator==(const Deth&, const Deth&) = default;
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
  /// With the code of its wait in the low five bits.
  static constexpr std::uint8_t rnr_nak = 0x20;
  static constexpr std::uint8_t sequence_nak = 0x60;
  /// These, and all above, end the QP.
  static constexpr std::uint8_t invalid_request = 0x61;
  static constexpr std::uint8_t access_error = 0x62;
  static constexpr std::uint8_t operational_error = 0x63;

  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;

  constexpr bool is_ack() const { return syndrome <= ack; }
  constexpr bool is_rnr_nak() const { return (syndrome >> 5) == 1; }
  constexpr bool is_fatal() const { return syndrome > sequence_nak; }

  /// The least wait that an RNR NAK asks for. From code 2 on, every other one doubles it.
  constexpr Duration rnr_wait() const {
    const unsigned code = syndrome % 32 == 0 ? 32 : syndrome % 32;
    return code == 1 ? 10us : (code % 2 == 0 ? 10us : 15us) * (1 << (code / 2));
  }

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
  /// The BTH's MigReq bit is clear. A CNP's always is, and the RTL's records do not tell.
  bool migreq0 = false;
  std::uint8_t traffic_class = 0;
  Deth deth;
  Reth reth;
  AtomicEth atomic;
  Aeth aeth;
  /// What an atomic found.
  std::uint64_t original = 0;
  /// Or the key that a SEND invalidates.
  std::uint32_t immediate = 0;
  /// Without padding.
  std::uint16_t payload_bytes = 0;

  bool manages() const { return opcode == Opcode::datagram && destination_qp == management_qp; }
  PacketKind kind() const {
    if (manages()) return PacketKind::other;
    return opcode == Opcode::acknowledge && !aeth.is_ack() ? PacketKind::nak : info(opcode).kind;
  }
  bool is_data() const { return kind() == PacketKind::data; }
  /// A requester sends it.
  bool asks() const { return is_data() || kind() == PacketKind::request; }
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

/// How many PSNs a request takes.
constexpr std::uint32_t psns_of(const Packet& request, std::uint32_t mtu) {
  return request.opcode == Opcode::read_request ? packets_in({request.reth.length}, mtu) : 1;
}

}  // namespace rocelab
