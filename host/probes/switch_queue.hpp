#pragma once

#include "probes/switch_depths.hpp"

namespace rocelab {

/// Makes a queue in a switch: by holding its way out with pause frames, or else by overloading it.
class SwitchQueue {
 public:
  /// Past the largest pause threshold and headroom together.
  static constexpr Bytes deepest{18'000'000};

  /// How the last frames of a queue are let out: one at a time, `step` apart.
  struct Trickle {
    /// Frames that are in the queue when it starts, and when it ends.
    std::size_t from = 0;
    std::size_t to = 0;
    Duration step;
  };

  /// Puts the path on a DSCP that can be held, if there is one. Throws NeedsSlowExit if it can
  /// neither hold nor overload.
  explicit SwitchQueue(SwitchPath& path);

  bool holds() const { return holds_; }
  /// The gap between such frames as the queue drains.
  Duration drain_gap(std::uint32_t size) const;

  /// Brings the queue to a depth of so many frames, if it has the room, and lets it drain.
  Passage fill(std::size_t frames, std::uint32_t size, std::optional<Trickle> trickle = {});
  /// Fills it ever deeper, until it drops a frame or is past `deepest`.
  Passage fill_to_brim(std::uint32_t size);
  /// Brings it to `high` frames, and keeps sending while it sinks to `low` over `count` more.
  /// Throws OutOfReach if the tester may not send that fast.
  Passage dwell(std::size_t high, std::size_t low, std::size_t count, std::uint32_t size);

 private:
  void time_drain();
  /// Queues `depth` frames, `gap` apart, and goes on with `more`. The queue starts to drain `lead`
  /// after it has reached that depth. Returns when the hold ends.
  Time send_held(std::size_t depth, std::size_t more, std::uint32_t size, Duration gap,
                 Duration lead);
  /// How many frames at the tester's full pace leave `depth` in the queue.
  std::size_t overload_for(std::size_t depth, std::uint32_t size) const;

  SwitchPath& path_;
  bool holds_;
  /// From the first bit of the frame that ends a pause to that of the first frame let out.
  Duration resumption_{};
  Rate drain_;
};

}  // namespace rocelab
