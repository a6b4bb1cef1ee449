#pragma once

#include <optional>
#include <string>

#include "base/text.hpp"
#include "wire/units.hpp"

namespace rocelab {

/// Of a grid.
inline constexpr std::size_t most_points = 100'000;

/// A key, and the values that it takes in turn.
struct Axis {
  std::string key;
  Words values;
};

/// Reads KEY=ITEM,ITEM..., where an item is a value, FROM..TO, FROM..TO:STEP or FROM..TO:xFACTOR.
/// Throws InputError.
Axis parse_axis(std::string_view text);

/// A value that is a number, held exactly.
struct Amount {
  enum class Kind : std::uint8_t { whole, decimal, time, rate, size };

  Kind kind = Kind::whole;
  /// Of ones, billionths, picoseconds, bit/s or bytes.
  Int128 count = 0;
};

std::optional<Amount> amount_of(std::string_view value);

}  // namespace rocelab
