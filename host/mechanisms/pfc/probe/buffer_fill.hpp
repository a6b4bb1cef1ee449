#pragma once

#include "probing/switch_depths.hpp"

namespace rocelab {

/// How to fill a switch's buffer while its egress port is paused.
struct BufferFillPlan {
  /// The size of every frame in bytes, including the FCS.
  std::uint32_t size = 0;
  std::size_t frames = 0;
  /// Frames that the tester's second port puts into the buffer beforehand.
  std::size_t reverse_frames = 0;
  /// After the fill, the queue drains for `drain_time`, and is then paused again for `dwell_time`.
  Duration drain_time{};
  Duration dwell_time{};
};

/// A trial that filled the buffer, and how many frames the switch then held.
struct BufferFill {
  SwitchTrial trial;
  DepthRange depth;
  std::size_t reverse_depth = 0;
  /// The last time, on the tester's clock, at which the switch is known to have held those frames.
  Time held_until;
};

/// Carries out the plan, and ignores the switch's own pause frames. The depth is the number of
/// frames that come out after the last pause has ended. That count is taken while nothing moves, so
/// it does not depend on the switch's latency, or on how late it obeys pauses and frees its cells.
BufferFill fill_while_paused(SwitchPath& path, const BufferFillPlan& plan);

/// Makes ever deeper fills, until the switch pauses the tester, drops a frame, or holds
/// `SwitchQueue::max_depth`. Returns the last.
BufferFill fill_until_xoff(SwitchPath& path, std::uint32_t size);
/// Like `fill_until_xoff`, but starts with this many frames, and does not stop at a pause.
BufferFill fill_until_overflow(SwitchPath& path, std::uint32_t size, std::size_t frames);

/// The depth at which a switch pauses the tester's first port.
struct XoffThreshold {
  /// The switch did not pause at `low` frames, and did at `high`.
  DepthRange depth;
  /// The `frames` and `reverse_depth` of the smallest fill that triggered XOFF.
  std::size_t frames = 0;
  std::size_t reverse_depth = 0;
  std::vector<Evidence> evidence;
};

/// Searches for the fewest frames with which `fill` triggers XOFF. The caller knows that `enough`
/// frames trigger it.
XoffThreshold find_xoff_threshold(const std::function<BufferFill(std::size_t)>& fill,
                                  std::size_t enough, const std::vector<std::size_t>& guesses = {});
/// The same search with `fill_while_paused`. `paused` is such a fill that triggered XOFF.
XoffThreshold find_xoff_threshold(SwitchPath& path, const SwitchTrial& paused);

}  // namespace rocelab
