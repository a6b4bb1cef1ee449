#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "connect/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// An intact packet of one of the tester's connections.
struct Seen {
  Direction direction = Direction::sent;
  Qpn connection{};
  Packet packet;
  Time first_bit;
  Time last_bit;
};

Evidence evidence_of(const Seen& seen);

using PacketTest = std::function<bool(const Packet&)>;

/// Keeps the packets that pass a Port while it lives.
class Trace {
 public:
  Trace(Rig& rig, std::size_t port);

  /// In order, since the last `clear`.
  const std::vector<Seen>& all(Direction direction) const {
    return seen_[static_cast<std::size_t>(direction)];
  }
  std::vector<Seen> matching(Direction direction, const PacketTest& test) const;

  /// The first packet that passes `test`, which the device is given `span` to bring about.
  std::optional<Seen> await(Direction direction, const PacketTest& test, Duration span);

  void clear() { seen_ = {}; }

 private:
  Rig& rig_;
  std::array<std::vector<Seen>, 2> seen_;
  Subscription records_;
};

}  // namespace rocelab
