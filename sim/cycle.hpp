#pragma once

#include <cstdint>
#include <limits>

namespace rocelab::sim {

/// Counts one of the design's clocks from the end of reset.
using Cycle = std::uint64_t;

inline constexpr Cycle no_cycle = std::numeric_limits<Cycle>::max();

}  // namespace rocelab::sim
