#pragma once

#include <array>
#include <cstdint>

#include "buffer.hpp"
#include "frame.hpp"
#include "marker.hpp"
#include "random.hpp"
#include "settings.hpp"

namespace independent_switch {

/// What all the ports of a switch share.
struct Core {
  Core(const Settings& chosen, std::uint64_t seed)
      : settings(chosen), buffer(chosen), random(seed) {}

  Settings settings;
  Buffer buffer;
  FramePool pool;
  Random random;
  Cycle now = 0;
};

/// The eight queues of one port, served by strict priority.
class EgressQueues {
 public:
  explicit EgressQueues(Core& core) : core_(&core) {}

  /// Takes over a frame that the buffer has admitted, and may drop it.
  void push(Frame& frame);
  /// Returns the next frame of a priority that is not blocked, or null.
  Frame* pop(PriorityMask blocked);
  /// Drops the frames of these priorities, both those queued and those to come.
  void set_dropping(PriorityMask priorities);

 private:
  struct Queue {
    FrameQueue waiting;
    /// The cost of the waiting frames.
    std::uint64_t depth = 0;
    Cycle last_dequeue = 0;
    Marker marker;
    /// The egress FIFO. Its frames still obey pauses, but no longer count in any depth.
    FrameQueue fifo;
  };

  Frame& dequeue(Queue& queue);
  void fill_fifo(Queue& queue);
  void drop(Frame& frame);

  Core* core_;
  PriorityMask occupied_ = 0;
  PriorityMask dropping_ = 0;
  std::array<Queue, priority_count> queues_{};
};

}  // namespace independent_switch
