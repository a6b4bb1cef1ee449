#pragma once

#include <cmath>
#include <optional>

#include <fmt/core.h>

#include "common/config/json.hpp"
#include "fabric/routing/routing.hpp"
#include "fabric/types.hpp"

// These functions format times and fractions for the planner's results.
namespace rocelab::fabric {

/// A time for JSON, or null if it is unset or infinite. Rounding to the picosecond hides the
/// rounding errors of long sums.
inline Json ns(std::optional<Nanoseconds> time) {
  if (!time || std::isinf(time->count())) return {};
  const double rounded = std::round(time->count() * 1000) / 1000;
  return rounded == std::floor(rounded) && rounded < 9e18 ? Json(static_cast<std::int64_t>(rounded))
                                                          : Json(rounded);
}

inline std::string text_of(Nanoseconds time) {
  return time < 1000s ? to_text(Duration(std::llround(time.count() * 1000)))
                      : fmt::format("{:.0f}s", time / 1s);
}

inline std::string name_of(RoutingPolicy policy) {
  return routing_names()[static_cast<std::size_t>(policy)];
}

inline std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace rocelab::fabric
