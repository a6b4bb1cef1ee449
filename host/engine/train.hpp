#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "engine/connection.hpp"

namespace rocelab {

struct LineRate {};

/// How fast a train is sent: at line rate, at a given wire rate, or with a fixed gap from first bit
/// to first bit. A paced train that other frames delay catches up, so its mean rate holds. Trains
/// at line rate share the remaining bandwidth round-robin.
using Pace = std::variant<LineRate, Rate, Duration>;

/// A series of identical messages on one connection, which the engine segments, numbers, fills and
/// paces. Packets are counted by PSN, so a READ request counts as many packets as it has responses.
struct Train {
  static constexpr std::uint64_t max_packets = (std::uint64_t{1} << 36) - 1;
  static constexpr Bytes largest_message{std::uint64_t{1} << 31};
  static constexpr std::uint32_t widest_window = Psn::modulus / 2 - 1;
  static constexpr Duration longest_gap = 3s;

  Qpn connection{};
  Verb verb = Verb::write;
  Psn first_psn;
  std::uint64_t messages = 1;
  Bytes message_size;
  /// Header fields, used where the verb has them, and the same in every message. An atomic ignores
  /// `message_size`.
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t immediate = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
  std::uint32_t qkey = 0;
  Aeth aeth;
  /// For an atomic acknowledge: the value that was in memory before the operation.
  std::uint64_t original = 0;
  /// The `message_size` bytes of every SEND, WRITE or READ response. If this is empty, they carry
  /// the test pattern.
  std::vector<std::uint8_t> payload;

  Time start;
  Pace pace;
  /// The most packets that may be unacknowledged. For a READ or an atomic, only the next response
  /// in order advances the window.
  std::optional<std::uint32_t> window;
  /// An alternative to `window`: the most messages that may be unacknowledged, as in a send queue.
  std::optional<std::uint32_t> depth;
  /// Set AckReq on each message's last packet.
  bool ack_last = true;
  /// Also set AckReq on each packet whose PSN is a multiple of this power of two.
  std::optional<std::uint32_t> ack_every;
  /// The engine retransmits after a sequence NAK by itself, as Reflexes::recovery says.
  bool rewind_on_nak = false;

  /// Whether ACKs and NAKs affect the train. If a connection has several such trains, only the
  /// newest is affected.
  bool listens() const { return window || depth || rewind_on_nak; }
};

/// Picoseconds in fixed point with 24 fractional bits, so that gaps add up without drift.
using FineTime = Int128;
inline constexpr int fine_bits = 24;

constexpr FineTime to_fine(Duration duration) { return FineTime{duration.count()} << fine_bits; }
constexpr Duration from_fine(FineTime fine) {
  return Duration(static_cast<std::int64_t>(fine >> fine_bits));
}

constexpr FineTime fine_time_of(std::size_t bytes, Rate rate) {
  return to_fine(1s) * 8 * bytes / rate.bits_per_second;
}

/// The time from the first bit of a frame of `wire_bytes` to the first bit of the next. Throws
/// InputError if that is shorter than the frame takes at line rate, or exceeds Train::longest_gap.
FineTime checked_gap(const Pace& pace, std::size_t wire_bytes, Rate line_rate);

/// How a train's messages are segmented into frames, and the gap that follows each frame.
class TrainShape {
 public:
  TrainShape(const Train& train, const Connection& connection, Rate line_rate);

  std::uint32_t packets_per_message() const { return packets_per_message_; }
  std::uint64_t packets() const { return packets_; }

  /// The window in packets: at most this many may be unacknowledged. With Train::depth, it is
  /// checked only before the first packet of a message.
  std::optional<std::uint32_t> window() const { return window_; }

  /// `position` is a packet's index within its message. A READ that resumes in mid-message requests
  /// only the remainder.
  Packet packet(const Train& train, std::uint32_t position) const;
  Opcode opcode(std::uint32_t position) const;
  std::uint16_t payload_bytes(std::uint32_t position) const;
  std::size_t wire_bytes(std::uint32_t position) const;
  FineTime gap_after(std::uint32_t position) const;

  void set_pace(const Pace& pace) { pace_ = pace; }
  /// Whether the train has a rate or a gap, and so catches up after a delay.
  bool paced() const { return !std::holds_alternative<LineRate>(pace_); }

  /// The train's average rate on the wire.
  Rate mean_rate() const;

  /// Throws InputError as `checked_gap` does.
  void check_pace() const;

 private:
  bool has_payload() const {
    return is_write(verb_) || is_send(verb_) || verb_ == Verb::read_response;
  }

  Verb verb_;
  Service service_;
  Bytes message_size_;
  Pace pace_;
  Rate line_rate_;
  std::uint32_t mtu_;
  IpVersion ip_version_;
  bool has_vlan_;
  std::uint32_t packets_per_message_;
  std::uint64_t packets_;
  std::optional<std::uint32_t> window_;
};

}  // namespace rocelab
