#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace rocelab {

/// Searches for the smallest count for which `is_enough` is true, above `too_few` and below
/// `enough`. Each call of `is_enough` fills a switch's buffer, so the search makes as few as it
/// can. It tries the `guesses` that are still possible, moves away from the last of them in
/// doubling strides, and then bisects. It ends early once `is_done` is true. It returns nothing, so
/// `is_enough` must record what each trial showed.
inline void search_for_boundary(std::size_t too_few, std::size_t enough,
                                const std::vector<std::size_t>& guesses,
                                const std::function<bool(std::size_t)>& is_enough,
                                const std::function<bool()>& is_done = {}) {
  const auto is_possible = [&](std::size_t count) { return too_few < count && count < enough; };
  std::size_t last = 0;
  const auto try_count = [&](std::size_t count) {
    last = count;
    (is_enough(count) ? enough : too_few) = count;
  };
  for (const std::size_t guess : guesses) {
    if (is_possible(guess)) try_count(guess);
  }
  for (std::size_t stride = last == 0 ? enough : 1; enough - too_few > 1; stride *= 2) {
    if (is_done && is_done()) return;
    const std::size_t next = last == enough ? last - std::min(stride, last) : last + stride;
    try_count(is_possible(next) ? next : (too_few + enough) / 2);
  }
}

}  // namespace rocelab
