#pragma once

#include <cstdint>
#include <limits>

namespace rocelab::sim {

/// The number of cycles of one of the design's clocks since the end of reset.
using Cycle = std::uint64_t;

inline constexpr Cycle no_cycle = std::numeric_limits<Cycle>::max();

}  // namespace rocelab::sim
