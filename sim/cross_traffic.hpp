#pragma once

#include <functional>

#include "common/random.hpp"
#include "sim/world.hpp"
#include "wire/octets.hpp"

namespace rocelab::sim {

/// Background traffic for one egress port of a switch: Poisson arrivals that fill the share `load`
/// of the link. Frames are generated only around the bench's own frames, so idle time costs nothing
/// to simulate.
class CrossTraffic {
 public:
  using Enqueue = std::function<void(Frame)>;

  /// `is_busy` says whether the port still has frames to send.
  CrossTraffic(World& world, Rate rate, double load, Random random, Enqueue enqueue,
               std::function<bool()> is_busy);

  /// Call this before queuing one of the bench's own frames. After an idle period, it first queues
  /// the backlog that the background traffic would have built up.
  void wake();

 private:
  Duration next_gap();
  void arrive();

  World& world_;
  Rate rate_;
  double load_;
  Random random_;
  Enqueue enqueue_;
  std::function<bool()> is_busy_;
  /// The frame that every arrival copies, and its time on the wire.
  Frame frame_;
  Duration frame_time_;
  /// Arrivals stop when the port is idle after this time, until the next `wake`.
  Time awake_until_;
  Timer timer_;
};

}  // namespace rocelab::sim
