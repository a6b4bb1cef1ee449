#pragma once

#include "common/units.hpp"

namespace rocelab::fabric {

/// The index of a GPU or a switch. GPUs come first, so a GPU's index is also its node index.
using Node = std::uint32_t;
using Gpu = std::uint32_t;
/// One direction of a cable. Link n belongs to cable n / 2, and link n ^ 1 is its reverse.
using Link = std::uint32_t;

inline constexpr std::uint32_t max_gpus = 16'384;

/// Simulated times are floating point, because a flow's rate can be any fraction of a link's.
using Nanoseconds = std::chrono::duration<double, std::nano>;

inline double bytes_per_ns(Rate rate) { return static_cast<double>(rate.bits_per_second) / 8e9; }

}  // namespace rocelab::fabric
