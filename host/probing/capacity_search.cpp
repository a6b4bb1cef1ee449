#include "probing/capacity_search.hpp"

#include <algorithm>

namespace rocelab {

std::uint32_t search_capacity(std::uint32_t first, std::uint32_t limit,
                              const std::function<std::uint32_t(std::uint32_t)>& offer) {
  constexpr std::uint32_t growth = 16;
  std::uint32_t fits = 0;
  std::uint32_t too_many = limit + 1;
  std::uint32_t guess = 0;
  // A right guess takes two offers to confirm. If guesses keep failing, the search bisects.
  int guesses_left = 4;
  for (std::uint32_t offered = first;;) {
    if (const std::uint32_t taken = offer(offered); taken >= offered) {
      fits = offered;
    } else {
      too_many = offered;
      guess = taken;
    }
    if (too_many == fits + 1) return fits;
    if (too_many > limit) {
      offered = std::min(limit, offered * growth);
    } else if (guess >= fits && guesses_left > 0) {
      offered = std::max(guess, fits + 1);
      --guesses_left;
    } else {
      offered = (fits + too_many) / 2;
    }
  }
}

}  // namespace rocelab
