#pragma once

#include <cstdint>
#include <limits>

class Vrocelab_engine;

namespace rocelab::sim {

using Design = Vrocelab_engine;

/// Counts the design's clock from the end of reset.
using Cycle = std::uint64_t;

inline constexpr Cycle no_cycle = std::numeric_limits<Cycle>::max();

}  // namespace rocelab::sim
