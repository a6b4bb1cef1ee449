#pragma once

#include <cstdint>
#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

enum class Direction : std::uint8_t { sent, received };

/// Where a received SEND or WRITE packet stood against its connection's expected PSN.
enum class Order : std::uint8_t { none, expected, duplicate, ahead };

/// One frame that a Port sent or received.
struct Record {
  Direction direction = Direction::sent;
  /// Counts the frames of one direction from zero, so a lost record leaves a gap.
  std::uint64_t number = 0;
  /// At the Port's connector.
  Time first_bit;
  Time last_bit;
  /// Without FCS.
  std::size_t length = 0;

  /// Of a RoCEv2 frame, as it was on the wire. Empty for a raw frame that the Port sent.
  std::optional<Packet> packet;
  /// The Port's own QP, if the frame is intact and belongs to one.
  std::optional<Qpn> connection;
  Order order = Order::none;
  bool bad_fcs = false;
  bool bad_icrc = false;

  /// By a rule. A dropped frame never reached the wire, or was ignored on arrival.
  bool dropped = false;
  bool marked = false;
  /// It left more than two cycles after its time.
  bool late = false;

  /// The whole of a received frame, unless it is a packet of a reliable connection or a CNP and the
  /// Port was not told to keep those.
  Frame bytes;

  bool sent() const { return direction == Direction::sent; }
  bool received() const { return direction == Direction::received; }
};

/// These cover every frame, recorded or not.
struct Counters {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t bad_fcs = 0;
  std::uint64_t bad_icrc = 0;
  std::uint64_t lost_records = 0;
  /// Triggers that found a reflex's queue full.
  std::uint64_t lost_reflexes = 0;
};

}  // namespace rocelab
