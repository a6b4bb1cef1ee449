#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

enum class Direction : std::uint8_t { sent, received };

/// How a received request's PSN compared with the connection's expected PSN.
enum class Order : std::uint8_t { none, expected, duplicate, ahead };

/// The delayed part of a rule's action on a frame: deliver it late, deliver it again, or send an
/// answer.
enum class FollowUp : std::uint8_t { none, delay, duplicate, answer };

/// The engine's report of one frame that a Port sent or received.
struct Record {
  Direction direction = Direction::sent;
  /// A sequence number, from zero, over the recorded frames of one direction. A gap shows that a
  /// record was lost.
  std::uint64_t number = 0;
  /// Timestamps at the Port's connector.
  Time first_bit;
  Time last_bit;
  /// The frame's length, without FCS.
  std::size_t length = 0;

  /// The RoCEv2 headers as they were on the wire. Empty for other frames, and for a raw or
  /// forwarded frame that the Port sent.
  std::optional<Packet> packet;
  /// The Port's own QP, if the frame is intact and belongs to one.
  std::optional<Qpn> connection;
  Order order = Order::none;
  bool bad_fcs = false;
  bool bad_icrc = false;
  /// The frame is intact, but its payload is not the test pattern for its QP and PSN.
  bool bad_payload = false;
  /// The frame was received to be forwarded, or was sent from the forwarding queue.
  bool forwarded = false;

  /// The next four fields show the rules' actions on the frame. The forwarding queue may also set
  /// `marked`.
  bool dropped = false;
  bool marked = false;
  bool corrupted = false;
  FollowUp follow_up = FollowUp::none;
  /// This is the late delivery of a delayed or duplicated frame. A received copy was not on the
  /// wire at this time.
  bool copy = false;
  /// The frame left more than two cycles of the RTL's clock (6.2 ns) after its scheduled time.
  bool late = false;

  /// The bytes of a received frame. They are kept for PacketKind::other, and for every kind under
  /// Recording::whole_frames, but never for an oversized frame.
  Frame bytes;

  bool sent() const { return direction == Direction::sent; }
  bool received() const { return direction == Direction::received; }
  PacketKind kind() const { return packet ? packet->kind() : PacketKind::other; }
  /// A rule kept the frame off the wire, or hid it from the receiver, at this time.
  bool withheld() const { return dropped || follow_up == FollowUp::delay; }
  /// A rule with Action::refuse dropped the frame.
  bool refused() const { return dropped && follow_up == FollowUp::answer; }
  /// The frame was delivered undamaged.
  bool got_through() const { return !withheld() && !corrupted; }
};

/// Selects the frames that get a record.
struct RecordFilter {
  /// A bit for each PacketKind. By default all seven are set.
  std::uint8_t kinds = 0x7f;
  /// Also record frames of any kind that are damaged, out of order, or affected by a rule.
  bool unusual = true;

  static constexpr RecordFilter nothing() { return {0, false}; }
  /// A filter for the `unusual` frames, and for every frame of these kinds.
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

/// The settings that select a Port's records and its payload check.
struct Recording {
  RecordFilter sent;
  RecordFilter received;
  /// Keep the bytes of recorded received frames in Record::bytes.
  bool whole_frames = false;
  /// Check received payloads against the test pattern. The peer must be known to send it.
  bool check_payloads = false;
};

}  // namespace rocelab
