#pragma once

#include "wire/units.hpp"

namespace rocelab::fabric {

/// A GPU or a switch. GPUs come first, so a GPU's number is also its node's.
using Node = std::uint32_t;
using Gpu = std::uint32_t;
/// One direction of a cable.
using Link = std::uint32_t;

inline constexpr std::uint32_t most_gpus = 16'384;

/// Times are not whole picoseconds here, since a flow's rate is any fraction of its link's.
using Nanoseconds = std::chrono::duration<double, std::nano>;

inline double bytes_per_ns(Rate rate) { return static_cast<double>(rate.bits_per_second) / 8e9; }

}  // namespace rocelab::fabric
