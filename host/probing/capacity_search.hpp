#pragma once

#include <cstdint>
#include <functional>

namespace rocelab {

/// Returns the largest number, up to `limit`, of things that a device takes all of.
///
/// `offer(n)` offers n things, and returns how many the device took. The offers start at `first`,
/// and grow until one is too large. What the device took of that is only a guess at its capacity,
/// because an overflow may make it discard more than the excess. So the result is always a number
/// that it took in full, where one more was too many.
std::uint32_t search_capacity(std::uint32_t first, std::uint32_t limit,
                              const std::function<std::uint32_t(std::uint32_t)>& offer);

}  // namespace rocelab
