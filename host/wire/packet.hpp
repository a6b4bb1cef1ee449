#pragma once

#include <cstdint>
#include <optional>

#include "common/units.hpp"
#include "wire/address.hpp"
#include "wire/opcode.hpp"
#include "wire/psn.hpp"

namespace rocelab {

inline constexpr std::uint16_t roce_udp_port = 4791;

/// QP 1, which receives connection manager (CM) messages.
inline constexpr Qpn management_qp{1};

/// ECN codepoints, in the low two bits of the traffic class: ECT(0) and CE.
namespace ecn {
inline constexpr std::uint8_t capable = 0b10;
inline constexpr std::uint8_t congested = 0b11;
}  // namespace ecn

constexpr std::uint8_t ecn_capable_class(unsigned dscp) {
  return static_cast<std::uint8_t>((dscp << 2) | ecn::capable);
}

/// DSCP 26, which RoCE fabrics usually keep lossless.
inline constexpr std::uint8_t default_traffic_class = ecn_capable_class(/*dscp=*/26);

/// The Ethernet, IP and UDP fields that are constant in one direction of a connection.
struct Route {
  Mac source_mac{};
  Mac destination_mac{};
  /// The VLAN tag's control field: priority, drop-eligible bit and VLAN ID.
  std::optional<std::uint16_t> vlan;
  IpAddress source;
  IpAddress destination;
  std::uint16_t udp_source_port = 0xc000;

  friend bool operator==(const Route&, const Route&) = default;
};

/// The datagram extended transport header.
struct Deth {
  std::uint32_t qkey = 0;
  /// The source QP's number, below a reserved top byte.
  std::uint32_t source_qp = 0;

  friend bool operator==(const Deth&, const Deth&) = default;
};

/// The RDMA extended transport header.
struct Reth {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t length = 0;

  friend bool operator==(const Reth&, const Reth&) = default;
};

/// The ACK extended transport header. The constants are values of its syndrome.
struct Aeth {
  /// An ACK that gives no credit information.
  static constexpr std::uint8_t ack = 0x1f;
  /// An RNR NAK has its timer code in the low five bits.
  static constexpr std::uint8_t rnr_nak = 0x20;
  static constexpr std::uint8_t sequence_nak = 0x60;
  /// These NAKs, and all higher syndromes, put the QP in the error state.
  static constexpr std::uint8_t invalid_request = 0x61;
  static constexpr std::uint8_t access_error = 0x62;
  static constexpr std::uint8_t operational_error = 0x63;

  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;

  constexpr bool is_ack() const { return syndrome <= ack; }
  constexpr bool is_rnr_nak() const { return (syndrome >> 5) == 1; }
  constexpr bool is_fatal() const { return syndrome > sequence_nak; }

  /// The minimum wait that an RNR NAK asks for. Timer codes 1 to 5 mean 10, 20, 30, 40 and 60 us,
  /// and from code 2 on, adding two to the code doubles the wait. Code 0 is the longest, 655 ms.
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

/// The fields that vary between the frames of a connection. Headers that the opcode lacks are zero.
struct Packet {
  Opcode opcode{};
  Qpn destination_qp{};
  Psn psn;
  bool ack_request = false;
  /// Whether the BTH's MigReq bit is clear. Always false for a CNP, whose bit is always clear, and
  /// in records from the RTL, which does not report the bit.
  bool migreq0 = false;
  std::uint8_t traffic_class = 0;
  Deth deth;
  Reth reth;
  AtomicEth atomic;
  Aeth aeth;
  /// The AtomicAckETH: the value that an atomic found in remote memory.
  std::uint64_t original = 0;
  /// The immediate data, or the rkey that a SEND with invalidate names.
  std::uint32_t immediate = 0;
  /// The payload's length, without padding.
  std::uint16_t payload_bytes = 0;

  /// Whether this is a datagram to QP 1, as connection manager messages are.
  bool is_management() const {
    return opcode == Opcode::datagram && destination_qp == management_qp;
  }
  PacketKind kind() const {
    if (is_management()) return PacketKind::other;
    return opcode == Opcode::acknowledge && !aeth.is_ack() ? PacketKind::nak : info(opcode).kind;
  }
  bool is_data() const { return kind() == PacketKind::data; }
  /// Whether a requester sends this packet: a SEND, WRITE, READ request or atomic.
  bool is_from_requester() const { return is_data() || kind() == PacketKind::request; }
  bool is_cnp() const { return opcode == Opcode::cnp; }
  bool is_ack() const { return opcode == Opcode::acknowledge && aeth.is_ack(); }
  bool is_sequence_nak() const {
    return opcode == Opcode::acknowledge && aeth.syndrome == Aeth::sequence_nak;
  }
  /// Whether the ECN field is CE (congestion experienced).
  bool is_marked() const { return (traffic_class & ecn::congested) == ecn::congested; }

  friend bool operator==(const Packet&, const Packet&) = default;
};

constexpr bool is_mtu(std::uint64_t bytes) {
  return bytes >= 256 && bytes <= 4096 && (bytes & (bytes - 1)) == 0;
}

/// The number of packets in a message. An empty message takes one packet.
constexpr std::uint32_t packets_in(Bytes message, std::uint32_t mtu) {
  return message.count == 0 ? 1 : static_cast<std::uint32_t>((message.count + mtu - 1) / mtu);
}

/// How many PSNs a request packet consumes. A READ consumes one for each of its responses.
constexpr std::uint32_t psns_of(const Packet& request, std::uint32_t mtu) {
  return request.opcode == Opcode::read_request ? packets_in({request.reth.length}, mtu) : 1;
}

}  // namespace rocelab
