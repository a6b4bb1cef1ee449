#pragma once

#include <map>

#include "probing/switch_depths.hpp"

namespace rocelab {

/// Builds a queue of a chosen depth in a switch. It pauses the egress port with PFC if it can, and
/// otherwise sends faster than the egress port drains. Each `size` is that of a frame in bytes,
/// including the FCS.
class SwitchQueue {
 public:
  /// The deepest queue that is tried: more than the largest `pfc_xoff` and `pfc_headroom` together.
  static constexpr Bytes max_depth{18'000'000};

  /// Makes `path` send with a DSCP for which the switch obeys PFC, if there is one. Throws
  /// NeedsSlowEgress if the egress port can be neither paused nor overloaded.
  explicit SwitchQueue(SwitchPath& path);

  bool uses_pfc() const { return uses_pfc_; }
  /// The time between frames of this size while the queue drains.
  Duration drain_gap(std::uint32_t size) const;

  /// Fills the queue to a depth of `frames`, or as far as it has room, and lets it drain.
  SwitchTrial fill(std::size_t frames, std::uint32_t size);
  /// Runs ever deeper `fill` trials until one drops a frame or reaches `max_depth`, and returns
  /// that one.
  SwitchTrial fill_until_drop(std::uint32_t size);
  /// Fills the queue to `high` frames, and then sends `count` more at about the drain rate, so that
  /// the depth falls steadily to `low`. Throws OutOfReach if the tester may not send that fast.
  /// `transit` replaces the path's usual transit time, if that of this size is known better.
  SwitchTrial hold_depth(std::size_t high, std::size_t low, std::size_t count, std::uint32_t size,
                         std::optional<Duration> transit = {});
  /// Corrects `drain_gap` for the size of this trial, whose queue must not have run empty. A port
  /// that is even 0.1% slower than its link would make a long hold drift.
  void learn_drain_gap(const SwitchTrial& trial);

 private:
  void measure_drain();
  /// Sends `depth` frames, `gap` apart, into the paused queue, and then `extra_frames` at the same
  /// pace. The queue starts to drain `drain_delay` after reaching `depth`. Returns the time at
  /// which the pause ends.
  Time send_paused(std::size_t depth, std::size_t extra_frames, std::uint32_t size, Duration gap,
                   Duration drain_delay);
  /// Returns how many frames, sent at the tester's top rate, build an unpaused queue of `depth`.
  std::size_t frames_to_overload(std::size_t depth, std::uint32_t size) const;

  SwitchPath& path_;
  bool uses_pfc_;
  /// The time from the first bit of the tester's resume frame to the first bit of the first frame
  /// out.
  Duration resume_delay_{};
  Rate drain_rate_;
  /// By frame size, the gaps that differ from those of `drain_rate_`.
  std::map<std::uint32_t, Duration> drain_gaps_;
};

}  // namespace rocelab
