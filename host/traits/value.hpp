#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "common/units.hpp"
#include "wire/pause.hpp"

// The values that traits can have.
namespace rocelab {

struct Count {
  std::int64_t number = 0;
  friend constexpr auto operator<=>(Count, Count) = default;
};

/// A position in a declaration's `choices`. `choice_named` makes one.
struct Choice {
  std::size_t index = 0;
  friend constexpr auto operator<=>(Choice, Choice) = default;
};

/// Any number of a declaration's `choices`, with a bit for each position.
struct ChoiceSet {
  std::uint32_t bits = 0;

  constexpr bool has(Choice choice) const { return (bits >> choice.index & 1) != 0; }
  constexpr void add(Choice choice) { bits |= 1U << choice.index; }
  friend constexpr auto operator<=>(ChoiceSet, ChoiceSet) = default;
};

struct Flag {
  bool set = false;
  friend constexpr auto operator<=>(Flag, Flag) = default;
};

/// A fraction, a probability or a ratio.
struct Share {
  double value = 0;
  friend constexpr auto operator<=>(Share, Share) = default;
};

/// The value `never` or `unlimited`, which lies past the range that a probe covers.
struct Beyond {
  friend constexpr auto operator<=>(Beyond, Beyond) = default;
};

/// The values of one trait are ordered, with Beyond above all others.
using Value =
    std::variant<Duration, Count, Choice, ChoiceSet, Flag, Rate, Bytes, Share, Dscps, Beyond>;

/// Returns a value as a plain number: a time in ps, a rate in bit/s, bytes, a share or a count.
/// Choices, flags, sets and Beyond have no magnitude.
std::optional<double> magnitude(const Value& value);
/// The inverse of `magnitude`. The result has the same type as `prototype`, and is never below
/// zero.
Value with_magnitude(const Value& prototype, double number);

/// An interval that includes both of its ends.
struct Range {
  Value low;
  Value high;

  bool holds(const Value& value) const { return low <= value && value <= high; }
  bool overlaps(const Range& other) const { return low <= other.high && other.low <= high; }
};

/// How far apart two values may be and still count as the same: a percentage plus a fixed margin.
/// The default is the tolerance for a delay from one frame to another.
struct Tolerance {
  std::int64_t percent = 2;
  /// The margin has the same type as the values.
  Value margin = Duration(50ns);

  /// Returns the difference that is allowed from this time, or from a number in the units of
  /// `magnitude`.
  Duration at(Duration time) const { return time / 100 * percent + std::get<Duration>(margin); }
  double at(double number) const;
  /// Moves both ends of a range outwards. An end that has no magnitude stays as it is.
  Range widen(Range range) const;
  /// Returns the wider tolerance that applies when frames pass through an operating system.
  Tolerance through_os() const;
};

}  // namespace rocelab
