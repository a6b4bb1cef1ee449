#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

enum class Direction : std::uint8_t { sent, received };

/// Where a received request stood against its connection's expected PSN.
enum class Order : std::uint8_t { none, expected, duplicate, ahead };

/// What a rule has yet to do about a frame.
enum class Sequel : std::uint8_t { none, delay, duplicate, answer };

/// One frame that a Port sent or received.
struct Record {
  Direction direction = Direction::sent;
  /// Counts from zero the frames of one direction that pass its filter, so a lost record leaves a
  /// gap.
  std::uint64_t number = 0;
  /// At the Port's connector.
  Time first_bit;
  Time last_bit;
  /// Without FCS.
  std::size_t length = 0;

  /// Of a RoCEv2 frame, as it was on the wire. Empty for a raw or forwarded frame that the Port
  /// sent.
  std::optional<Packet> packet;
  /// The Port's own QP, if the frame is intact and belongs to one.
  std::optional<Qpn> connection;
  Order order = Order::none;
  bool bad_fcs = false;
  bool bad_icrc = false;
  /// It is intact, but its payload is not the pattern for its QP and PSN.
  bool bad_payload = false;
  /// It came in to be forwarded, or left the queue of such frames.
  bool forwarded = false;

  /// By a rule, or for `marked` by the queue.
  bool dropped = false;
  bool marked = false;
  bool corrupted = false;
  Sequel sequel = Sequel::none;
  /// The later half of a delay or a duplicate. A received one was never on the wire at this time.
  bool copy = false;
  /// It left more than two cycles after its time.
  bool late = false;

  /// The whole of a received frame, unless it is of a kind that connections take and the
  /// Port was not told to keep those. A giant has none.
  Frame bytes;

  bool sent() const { return direction == Direction::sent; }
  bool received() const { return direction == Direction::received; }
  PacketKind kind() const { return packet ? packet->kind() : PacketKind::other; }
  /// It did not reach the wire, or was ignored on arrival, at this time.
  bool withheld() const { return dropped || sequel == Sequel::delay; }
  bool refused() const { return dropped && sequel == Sequel::answer; }
  /// It went on as a good frame.
  bool got_through() const { return !withheld() && !corrupted; }
};

/// Which frames have a record.
struct RecordFilter {
  /// A bit for each PacketKind.
  std::uint8_t kinds = 0x7f;
  /// Also those, of whatever kind, that are damaged, out of order, or acted on by a rule.
  bool unusual = true;

  static constexpr RecordFilter nothing() { return {0, false}; }
  static constexpr RecordFilter unusual_and(std::initializer_list<PacketKind> kinds) {
    RecordFilter filter{0, true};
    for (const PacketKind kind : kinds) filter.kinds |= bit_of(kind);
    return filter;
  }

  constexpr bool has(PacketKind kind) const { return (kinds & bit_of(kind)) != 0; }

 private:
  static constexpr std::uint8_t bit_of(PacketKind kind) {
    return static_cast<std::uint8_t>(1U << static_cast<unsigned>(kind));
  }
};

/// What a Port looks at, and tells of.
struct Recording {
  RecordFilter sent;
  RecordFilter received;
  bool whole_frames = false;
  /// For a peer that is known to send the pattern.
  bool check_payloads = false;
};

}  // namespace rocelab
