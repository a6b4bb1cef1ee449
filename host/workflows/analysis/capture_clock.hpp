#pragma once

#include <vector>

#include "workflows/analysis/frame_time.hpp"

namespace rocelab::analysis {

/// The jumps found in a capture's timestamps.
struct ClockSteps {
  /// How often the timestamps jumped back, and forward.
  std::uint64_t back = 0;
  /// Includes real silences that look like a jump, such as a pause whose PFC frames were not
  /// mirrored.
  std::uint64_t forward = 0;
  /// The frame numbers of the first few jumps.
  std::vector<std::uint64_t> frames;
};

/// Turns a capture's timestamps into a monotonic time, by removing the jumps of its clock.
class CaptureClock {
 public:
  /// Takes the number and the timestamp of the next frame.
  void advance(std::uint64_t frame, std::chrono::nanoseconds stamp);

  /// Call this for each RoCE frame. Returns whether the silence before the frame is far longer than
  /// any recent one.
  bool ends_long_silence();
  /// Treats the silence that `ends_long_silence` reported as a jump of the clock, and removes it.
  void remove_silence();

  const FrameTime& now() const { return now_; }
  const ClockSteps& steps() const { return steps_; }

 private:
  void note_step(std::uint64_t& step_count);

  FrameTime now_;
  /// The raw timestamp that corresponds to `now_`.
  std::chrono::nanoseconds stamp_{};
  /// The number of consecutive frames with a timestamp earlier than `stamp_`.
  unsigned frames_behind_ = 0;

  Time last_roce_time_;
  std::uint64_t roce_frames_ = 0;
  /// The time between the last two RoCE frames.
  Duration latest_silence_{};
  /// The longest recent silence. It decays by 1/256 with each frame.
  Duration max_recent_silence_{};
  ClockSteps steps_;
};

}  // namespace rocelab::analysis
