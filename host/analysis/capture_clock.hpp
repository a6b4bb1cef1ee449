#pragma once

#include <vector>

#include "analysis/moment.hpp"

namespace rocelab::analysis {

struct ClockSteps {
  std::uint64_t back = 0;
  /// Or silences that look the same, as that of a pause whose frames were not mirrored does.
  std::uint64_t forward = 0;
  /// The first few at which they showed.
  std::vector<std::uint64_t> frames;
};

/// Turns a capture's stamps into a time that never goes back.
class CaptureClock {
 public:
  /// For the next frame.
  const Moment& advance(std::chrono::nanoseconds stamp);

  /// Says that the latest frame is RoCE. Returns whether the silence before it is far longer than
  /// any of late.
  bool ends_long_silence();
  /// Takes that silence for a step of the clock.
  void take_out_silence();

  const Moment& now() const { return now_; }
  /// Judged by the stamps themselves, since a file may claim more digits than it has.
  Duration resolution() const { return coarse_ ? Duration(1us) : Duration(1ns); }
  const ClockSteps& steps() const { return steps_; }

 private:
  void note_step(std::uint64_t& count);

  Moment now_;
  /// The stamp that `now_` stands for, and how many frames in a row have lain before it.
  std::chrono::nanoseconds stamp_{};
  unsigned behind_ = 0;
  bool coarse_ = true;

  Time last_roce_;
  std::uint64_t roce_frames_ = 0;
  Duration silence_{};
  Duration usual_silence_{};
  ClockSteps steps_;
};

}  // namespace rocelab::analysis
