#pragma once

#include <optional>
#include <string>

#include "common/text.hpp"
#include "common/units.hpp"

namespace rocelab {

/// The largest number of points in a sweep. A point is one combination of the axes' values.
inline constexpr std::size_t max_points = 100'000;

/// One --vary option: a key, and the values that it takes.
struct Axis {
  std::string key;
  Words values;
};

/// Reads KEY=ITEM,ITEM..., where an item is a value, FROM..TO, FROM..TO:STEP or FROM..TO:xFACTOR.
/// Throws InputError.
Axis parse_axis(std::string_view text);

/// A numeric value of an axis. It is held as an integer, so that ranges have no rounding error.
struct Amount {
  enum class Kind : std::uint8_t { whole, decimal, time, rate, size };

  Kind kind = Kind::whole;
  /// In units of 1, 1e-9, picoseconds, bit/s or bytes, according to `kind`.
  Int128 count = 0;

  bool has_unit() const { return kind != Kind::whole && kind != Kind::decimal; }
};

/// Empty if the value is not a number or a quantity.
std::optional<Amount> amount_of(std::string_view value);

}  // namespace rocelab
