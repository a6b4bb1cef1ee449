#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "settings.hpp"

namespace independent_nic {

namespace opcode {
constexpr std::uint8_t send_first = 0x00;
constexpr std::uint8_t send_middle = 0x01;
constexpr std::uint8_t send_last = 0x02;
constexpr std::uint8_t send_only = 0x04;
constexpr std::uint8_t write_first = 0x06;
constexpr std::uint8_t write_middle = 0x07;
constexpr std::uint8_t write_last = 0x08;
constexpr std::uint8_t write_only = 0x0a;
constexpr std::uint8_t read_request = 0x0c;
constexpr std::uint8_t response_first = 0x0d;
constexpr std::uint8_t response_middle = 0x0e;
constexpr std::uint8_t response_last = 0x0f;
constexpr std::uint8_t response_only = 0x10;
constexpr std::uint8_t acknowledge = 0x11;
constexpr std::uint8_t cnp = 0x81;
}  // namespace opcode

namespace syndrome {
/// An ACK that carries no credit information.
constexpr std::uint8_t ack = 0x1f;
/// An RNR NAK. Its low five bits are the timer code.
constexpr std::uint8_t rnr = 0x20;
constexpr std::uint8_t sequence_error = 0x60;
constexpr std::uint8_t invalid_request = 0x61;
constexpr std::uint8_t access_error = 0x62;
}  // namespace syndrome

enum class Operation : std::uint8_t { send, write, read, response, acknowledge, cnp, unsupported };

struct OpcodeInfo {
  Operation operation = Operation::unsupported;
  bool is_first = true;
  bool is_last = true;
  /// The bytes of headers after the BTH.
  std::uint8_t extension = 0;

  bool has_reth() const {
    return is_first && (operation == Operation::write || operation == Operation::read);
  }
  bool has_aeth() const {
    return (is_first || is_last) &&
           (operation == Operation::response || operation == Operation::acknowledge);
  }
};

OpcodeInfo describe(std::uint8_t code);
/// The opcode of one packet of a SEND, a WRITE or a READ's responses.
std::uint8_t data_opcode(Operation operation, bool is_first, bool is_last);

/// The headers of a RoCEv2 packet. Its payload is never kept.
struct Packet {
  std::uint8_t opcode = 0;
  std::uint8_t traffic_class = 0;
  bool ack_request = false;
  bool migreq = false;
  /// Only the low 24 bits of the PSN and the MSN are sent.
  std::uint32_t psn = 0;
  std::uint32_t payload = 0;
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t length = 0;
  std::uint8_t syndrome = 0;
  std::uint32_t msn = 0;
  /// These three are set only in a packet that was received.
  std::uint64_t destination_mac = 0;
  std::uint32_t destination_qp = 0;
  std::uint32_t frame_bytes = 0;

  bool is_marked() const { return (traffic_class & 3) == 3; }
};

constexpr std::size_t priorities = 8;
/// For each priority, the quanta for which a pause frame pauses it, or -1 if it names no time.
using PauseQuanta = std::array<std::int32_t, priorities>;

inline std::size_t priority_of(std::uint8_t traffic_class) { return traffic_class >> 5; }

/// A frame with its FCS, preamble and gap.
inline double wire_bytes(std::size_t frame_bytes) { return static_cast<double>(frame_bytes + 24); }

/// How far `psn` is ahead of `base` in the 24-bit space. It is negative for a duplicate.
inline std::int64_t psn_distance(std::uint32_t psn, std::uint32_t base) {
  return static_cast<std::int32_t>((psn - base) << 8) >> 8;
}

inline std::int64_t packet_count(std::uint64_t bytes, std::uint32_t mtu) {
  return std::max<std::int64_t>(1, static_cast<std::int64_t>((bytes + mtu - 1) / mtu));
}

/// Gives nothing for a frame that is not RoCEv2, is cut short, or fails the ICRC check.
std::optional<Packet> parse_packet(std::span<const std::uint8_t> frame, bool checks_icrc);
std::optional<PauseQuanta> parse_pause(std::span<const std::uint8_t> frame);

/// Each writes a frame without its FCS, and returns its length.
std::size_t build_packet(const Qp& qp, const Packet& packet, std::uint8_t* frame);
std::size_t build_pause(std::uint64_t source_mac, const PauseQuanta& quanta, std::uint8_t* frame);

}  // namespace independent_nic
