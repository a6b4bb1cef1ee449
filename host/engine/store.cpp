#include "engine/store.hpp"

#include "common/error.hpp"

namespace rocelab {

std::size_t Store::take(std::size_t count, Time now) {
  std::erase_if(taken_, [&](const auto& entry) { return entry.second.until <= now; });
  // Search from the end of the previous allocation, and then from word 0. The candidate `first`
  // moves past each allocation that it would overlap.
  for (std::size_t first : {next_word_, std::size_t{0}}) {
    for (const auto& [start, range] : taken_) {
      if (start < first + count) first = std::max(first, start + range.count);
    }
    if (first + count > words) continue;
    taken_.emplace(first, Range{count});
    next_word_ = first + count;
    return first;
  }
  throw RunError(
      "the engine holds {} of supplied payloads and answer frames, and has no room for {} more; "
      "use less",
      to_text(Bytes{words * word_bytes}), to_text(Bytes{count * word_bytes}));
}

}  // namespace rocelab
