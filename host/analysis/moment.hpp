#pragma once

#include <optional>

#include "wire/units.hpp"

namespace rocelab::analysis {

/// When a frame passed the capture point.
struct Moment {
  /// From 1, as in Wireshark. Zero is no frame.
  std::uint64_t frame = 0;
  /// From the first frame, with the steps of the capture's clock taken out.
  Time time;
  /// Counts those steps.
  std::uint32_t epoch = 0;

  explicit operator bool() const { return frame != 0; }

  /// Empty if the clock stepped in between, or either is no frame.
  std::optional<Duration> since(const Moment& earlier) const {
    if (!*this || !earlier || epoch != earlier.epoch || time < earlier.time) return {};
    return time - earlier.time;
  }
};

/// What bytes over a time come to, or zero over no time.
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
