#pragma once

#include <cstdint>

#include "engine/train.hpp"

// Conversions between time and cycles of the 100G MAC's clock. It runs at 322.265625 MHz, so 33
// cycles last exactly 102.4 ns.
namespace rocelab::cycles {

/// A span is the shortest time that is a whole number of both cycles and picoseconds.
inline constexpr std::int64_t per_span = 33;
inline constexpr std::int64_t span_picoseconds = 102'400;

/// A clock of which `per_span` cycles last exactly `span_picoseconds`.
struct Clock {
  std::int64_t per_span = 1;
  std::int64_t span_picoseconds = 1;

  /// When a cycle starts, rounded down to a picosecond.
  constexpr Time start_of(std::uint64_t cycle) const {
    const auto spans = static_cast<std::int64_t>(cycle / per_span);
    const auto rest = static_cast<std::int64_t>(cycle % per_span);
    return Time(Duration(spans * span_picoseconds + rest * span_picoseconds / per_span));
  }

  /// The first cycle that starts at or after `time`.
  constexpr std::uint64_t first_from(Time time) const {
    const std::int64_t picoseconds = time.time_since_epoch().count();
    const std::int64_t rest = picoseconds % span_picoseconds;
    return static_cast<std::uint64_t>(picoseconds / span_picoseconds * per_span +
                                      (rest * per_span + span_picoseconds - 1) / span_picoseconds);
  }
};

inline constexpr Clock of_mac{per_span, span_picoseconds};

constexpr Time start_of(std::uint64_t cycle) { return of_mac.start_of(cycle); }
constexpr std::uint64_t first_from(Time time) { return of_mac.first_from(time); }

/// Converts to the nearest number of cycles, in fixed point with `places` fractional bits. A
/// negative time gives 0.
constexpr std::uint64_t nearest(FineTime time, unsigned places = 0) {
  constexpr Int128 span = Int128{span_picoseconds} << fine_bits;
  return time < 0 ? 0
                  : static_cast<std::uint64_t>((((time * per_span) << places) + span / 2) / span);
}

/// One cycle, rounded up to a picosecond.
inline constexpr Duration one{span_picoseconds / per_span + 1};

}  // namespace rocelab::cycles
