#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "port/connection.hpp"

namespace rocelab {

struct LineRate {};

/// As fast as the wire allows, at a wire rate, or with a gap from first bit to first bit.
/// A paced train that other frames delay catches up, so its mean holds. Trains at line rate take
/// turns in what is left.
using Pace = std::variant<LineRate, Rate, Duration>;

/// Equal messages on one connection, which the engine segments, numbers, fills and paces. Packets
/// are counted by PSN, so the one frame of a READ counts as many as its responses.
struct Train {
  static constexpr std::uint64_t most_packets = (std::uint64_t{1} << 36) - 1;
  static constexpr Bytes largest_message{std::uint64_t{1} << 31};
  static constexpr std::uint32_t widest_window = Psn::modulus / 2 - 1;
  static constexpr Duration longest_gap = 3s;

  Qpn connection{};
  Verb verb = Verb::write;
  Psn first_psn;
  std::uint64_t messages = 1;
  Bytes message_size;
  /// The same for every message, where the verb has them. An atomic ignores `message_size`.
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
  std::uint32_t immediate = 0;
  std::uint64_t swap_or_add = 0;
  std::uint64_t compare = 0;
  std::uint32_t qkey = 0;
  Aeth aeth;
  std::uint64_t original = 0;
  /// The `message_size` bytes of every SEND, WRITE or READ response. If empty, they carry the
  /// pattern.
  std::vector<std::uint8_t> payload;

  Time start;
  Pace pace;
  /// The most packets left unacknowledged. Only the response that is next in order acknowledges a
  /// packet of a READ or an atomic.
  std::optional<std::uint32_t> window;
  /// Instead of a window: the most messages left unacknowledged, as in a send queue.
  std::optional<std::uint32_t> depth;
  /// Whether a message's last packet asks for an ACK.
  bool ack_last = true;
  /// So does each packet whose PSN is a multiple of this power of two.
  std::optional<std::uint32_t> ack_every;
  bool rewind_on_nak = false;

  /// ACKs and NAKs steer only the newest such train of a connection.
  bool listens() const { return window || depth || rewind_on_nak; }
};

/// Picoseconds with 24 binary places, so that gaps add up without drift.
using FineTime = Int128;
inline constexpr int fine_bits = 24;

constexpr FineTime to_fine(Duration duration) { return FineTime{duration.count()} << fine_bits; }
constexpr Duration from_fine(FineTime fine) {
  return Duration(static_cast<std::int64_t>(fine >> fine_bits));
}

constexpr FineTime fine_time_of(std::size_t bytes, Rate rate) {
  return to_fine(1s) * 8 * bytes / rate.bits_per_second;
}

/// From the first bit of a frame that takes `wire_bytes` to that of the next. Throws InputError if
/// the frame outlasts it, or it is past the longest.
FineTime checked_gap(const Pace& pace, std::size_t wire_bytes, Rate line_rate);

/// How a train's messages fall into frames, and the gap that follows each.
class TrainShape {
 public:
  TrainShape(const Train& train, const Connection& connection, Rate line_rate);

  std::uint32_t packets_per_message() const { return packets_per_message_; }
  std::uint64_t packets() const { return packets_; }

  /// A packet that is this far past the last acknowledged one must wait. With a depth, only a
  /// message's first packet is held to it.
  std::optional<std::uint32_t> window() const { return window_; }

  /// Each takes a packet's position in its message. A READ that resumes in its middle asks for the
  /// rest.
  Packet packet(const Train& train, std::uint32_t position) const;
  Opcode opcode(std::uint32_t position) const;
  std::uint16_t payload_bytes(std::uint32_t position) const;
  std::size_t wire_bytes(std::uint32_t position) const;
  FineTime gap_after(std::uint32_t position) const;

  void set_pace(const Pace& pace) { pace_ = pace; }
  /// Whether it makes up for lost time.
  bool paced() const { return !std::holds_alternative<LineRate>(pace_); }

  /// The share of the wire that the train takes, as a rate.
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
  IpVersion version_;
  bool tagged_;
  std::uint32_t packets_per_message_;
  std::uint64_t packets_;
  std::optional<std::uint32_t> window_;
};

}  // namespace rocelab
