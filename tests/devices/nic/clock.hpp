#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace independent_nic {

/// A moment or a duration, in picoseconds.
using Time = std::int64_t;

constexpr Time nanosecond = 1000;
constexpr Time microsecond = 1000 * nanosecond;
constexpr Time millisecond = 1000 * microsecond;
/// Later than any experiment, with room left to add a duration.
constexpr Time never = Time{1} << 62;

constexpr double picobits_per_byte = 8e12;

inline Time transfer_time(double bytes, double bits_per_second) {
  return std::llround(bytes * picobits_per_byte / bits_per_second);
}

inline Time scaled(Time duration, double factor) {
  return std::llround(static_cast<double>(duration) * factor);
}

/// Rounds up to whole ticks. A tick of 0 stands for an exact timer.
inline Time whole_ticks(Time duration, Time tick) {
  return tick == 0 ? duration : (duration + tick - 1) / tick * tick;
}

/// The edges of a free-running timer. They are computed, so the timer costs nothing while idle.
struct Grid {
  Time period = 0;
  Time phase = 0;

  /// The first edge that is strictly later than `time`.
  Time after(Time time) const { return time + period - (time + period - phase) % period; }

  /// When a counter of these edges, loaded at `start` with a whole number of periods, runs out.
  Time expiry(Time start, Time duration) const {
    return period == 0 ? start + duration : after(start) + duration - period;
  }
};

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From 0 up to, but not including, 1.
  double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return probability > 0 && uniform() < probability; }
  std::int64_t below(std::int64_t limit) {
    return limit <= 1 ? 0 : static_cast<std::int64_t>(engine_() >> 1) % limit;
  }
  Grid grid(Time period) { return {period, below(period)}; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace independent_nic
