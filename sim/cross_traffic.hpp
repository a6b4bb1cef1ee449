#pragma once

#include <functional>

#include "base/random.hpp"
#include "sim/world.hpp"
#include "wire/octets.hpp"

namespace rocelab::sim {

/// Other hosts' frames, which come to one of a switch's queues at random and fill a share of its
/// link. They are made only around the frames that they can delay, so an idle second costs nothing.
class CrossTraffic {
 public:
  using Enqueue = std::function<void(Frame)>;

  CrossTraffic(World& world, Rate rate, double load, Random random, Enqueue enqueue);

  /// Call it before a frame of the bench's own is queued. After a lull, it first queues the backlog
  /// that the frames of that time would have left.
  void wake();

 private:
  Duration next_gap();
  void arrive();

  World& world_;
  Rate rate_;
  double load_;
  Random random_;
  Enqueue enqueue_;
  Frame frame_;
  Duration frame_time_;
  Time awake_until_;
  Timer timer_;
};

}  // namespace rocelab::sim
