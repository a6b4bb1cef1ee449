#pragma once

#include <optional>

#include "common/units.hpp"

namespace rocelab::analysis {

/// A frame's number, and when it passed the capture point.
struct FrameTime {
  /// Counted from 1, as in Wireshark. Zero means that there is no frame.
  std::uint64_t frame = 0;
  /// The time since the first frame, with the jumps of the capture's clock removed.
  Time time;
  /// Increases at each jump of the clock. Times are comparable only within one epoch.
  std::uint32_t epoch = 0;
  /// The frame's place in the order of analysis. That is the order of the file, unless the clocks
  /// of several taps had to be aligned.
  std::uint64_t order = 0;

  explicit operator bool() const { return frame != 0; }
  /// A missing frame precedes every other.
  bool precedes(const FrameTime& other) const { return order < other.order; }

  /// Empty if the clock jumped in between, or if either frame is missing.
  std::optional<Duration> since(const FrameTime& earlier) const {
    if (!*this || !earlier || epoch != earlier.epoch || time < earlier.time) return {};
    return time - earlier.time;
  }
};

/// The rate of `bytes` in `time`, or zero if the time is under 1 ns.
inline Rate rate_of(std::uint64_t bytes, Duration time) {
  return time < 1ns ? Rate() : Rate::of({bytes}, time);
}

inline double ratio(Rate one, Rate other) {
  return static_cast<double>(one.bits_per_second) /
         static_cast<double>(std::max<std::uint64_t>(other.bits_per_second, 1));
}

inline double ratio(Duration one, Duration other) {
  return static_cast<double>(one.count()) /
         static_cast<double>(std::max<std::int64_t>(other.count(), 1));
}

}  // namespace rocelab::analysis
