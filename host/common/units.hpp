#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace rocelab {

using namespace std::chrono_literals;

__extension__ using Int128 = __int128;

/// Counts picoseconds. A byte at 100 Gb/s takes exactly 80 ps, and the count overflows after 106
/// days.
using Duration = std::chrono::duration<std::int64_t, std::pico>;

struct TesterClock {
  using duration = Duration;
};

/// A moment on the tester's clock, which starts at zero.
using Time = std::chrono::time_point<TesterClock>;

inline constexpr Time end_of_time = Time::max();

struct Bytes {
  std::uint64_t count = 0;
  friend constexpr auto operator<=>(Bytes, Bytes) = default;
};

struct Rate {
  std::uint64_t bits_per_second = 0;
  friend constexpr auto operator<=>(Rate, Rate) = default;

  /// The time that this many bytes take, to the nearest picosecond.
  constexpr Duration time_of(std::uint64_t bytes) const {
    const Int128 scaled = Int128{bytes} * 8 * std::pico::den + bits_per_second / 2;
    return Duration(static_cast<std::int64_t>(scaled / bits_per_second));
  }

  static constexpr Rate of(Bytes bytes, Duration time) {
    return {static_cast<std::uint64_t>(Int128{bytes.count} * 8 * std::pico::den / time.count())};
  }
};

constexpr Rate gbps(std::uint64_t count) { return {count * 1'000'000'000}; }

/// These functions parse a decimal number and a unit, without rounding. They throw InputError for
/// any other text.
Duration parse_duration(std::string_view text);
Rate parse_rate(std::string_view text);
Bytes parse_bytes(std::string_view text);

/// Parses a number from 0 to 1, or a percentage. Throws InputError.
double parse_share(std::string_view text);

/// Formats with four significant digits, in a form that the parsers above accept.
std::string to_text(Duration duration);
std::string to_text(Rate rate);
std::string to_text(Bytes bytes);

}  // namespace rocelab
