#pragma once

#include "probes/switch_path.hpp"

namespace rocelab {

/// A queue's depth in frames. The times of their coming and going may leave it in doubt.
struct Depth {
  std::size_t low = 0;
  std::size_t high = 0;
};

/// What a frame met in the queue: those ahead of it as it entered, and itself and those behind it
/// as it left.
struct Sojourn {
  std::size_t frame = 0;
  Depth entering;
  Depth leaving;
};

/// Of the frames that arrived. One that was lost counts as never taken in. Throws Unmeasurable if
/// they came out of order.
std::vector<Sojourn> sojourns_of(const Passage& passage, const SwitchPath::Crossing& crossing);

/// The most frames that were in the queue at once.
Depth peak_of(const std::vector<Sojourn>& sojourns);

}  // namespace rocelab
