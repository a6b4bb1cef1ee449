#pragma once

#include <cmath>
#include <optional>

#include <fmt/core.h>

#include "config/json.hpp"
#include "fabric/numbers.hpp"

// What the reports on fabrics share.
namespace rocelab {

/// To the picosecond, which hides the last bits of a sum. Null for never.
inline Json ns(std::optional<fabric::Nanoseconds> time) {
  if (!time || std::isinf(time->count())) return {};
  const double rounded = std::round(time->count() * 1000) / 1000;
  return rounded == std::floor(rounded) && rounded < 9e18 ? Json(static_cast<std::int64_t>(rounded))
                                                          : Json(rounded);
}

inline std::string text_of(fabric::Nanoseconds time) {
  return time < 1000s ? to_text(Duration(std::llround(time.count() * 1000)))
                      : fmt::format("{:.0f}s", time / 1s);
}

inline std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace rocelab
