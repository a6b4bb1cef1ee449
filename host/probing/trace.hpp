#pragma once

#include "testbed/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// An intact packet that was sent or received on one of the tester's QPs, with its timestamps.
struct TracedPacket {
  Direction direction = Direction::sent;
  Qpn connection{};
  Packet packet;
  Time first_bit;
  Time last_bit;
};

Evidence evidence_of(const TracedPacket& traced);

using PacketTest = std::function<bool(const Packet&)>;

/// Records the packets of the tester's QPs on one Port, in both directions, for as long as it
/// exists.
class Trace {
 public:
  Trace(Rig& rig, std::size_t port);

  /// Returns the packets since the last `clear`, in order.
  const std::vector<TracedPacket>& all(Direction direction) const {
    return packets_[static_cast<std::size_t>(direction)];
  }
  std::vector<TracedPacket> matching(Direction direction, const PacketTest& test) const;
  /// Returns the raw frames (see `Port::send`) that the tester has sent since the last `clear`. The
  /// engine does not parse these, so only their timestamps are set.
  const std::vector<TracedPacket>& raw_frames() const { return raw_frames_; }

  /// Returns the first recorded packet that passes `test`, and waits up to `timeout` if there is
  /// none yet.
  std::optional<TracedPacket> await(Direction direction, const PacketTest& test, Duration timeout);

  void clear() {
    packets_ = {};
    raw_frames_.clear();
  }

 private:
  Rig& rig_;
  Port& port_;
  /// Indexed by Direction.
  std::array<std::vector<TracedPacket>, 2> packets_;
  std::vector<TracedPacket> raw_frames_;
  Subscription records_;
};

}  // namespace rocelab
