#include "analysis/passings.hpp"

#include <algorithm>
#include <utility>

namespace rocelab::analysis {

std::size_t Passings::place_of(Psn psn) const {
  if (!is_behind(psn)) return recent_.size();
  const Psn last = newest();
  const auto behind = static_cast<std::size_t>(-psn.distance_from(last));
  if (behind < recent_.size() && recent_[recent_.size() - 1 - behind].psn == psn)
    return recent_.size() - 1 - behind;
  const auto place = std::ranges::partition_point(recent_, [&](const Passing& passing) {
    return passing.psn.distance_from(last) < psn.distance_from(last);
  });
  return static_cast<std::size_t>(place - recent_.begin());
}

const Passing* Passings::find(Psn psn) const {
  const std::size_t place = place_of(psn);
  return place < recent_.size() && recent_[place].psn == psn ? &recent_[place] : nullptr;
}

Passing* Passings::find(Psn psn) {
  return std::as_const(*this).find(psn) != nullptr ? &recent_[place_of(psn)] : nullptr;
}

const Passing* Passings::after(Psn psn) const {
  const std::size_t place = place_of(psn + 1);
  return place < recent_.size() ? &recent_[place] : nullptr;
}

Passing& Passings::note(const Passing& passing) {
  if (is_behind(passing.psn)) return note_again(passing);
  // Settled ones stay a while, since a mirror's copy of them may still come.
  constexpr std::size_t fewest = 64;
  if (++since_trimming_ == fewest) {
    since_trimming_ = 0;
    const std::size_t size = recent_.size();
    const std::size_t most = settled_ ? most_kept : 2048;
    const std::size_t settled = settled_ ? place_of(*settled_) : 0;
    const std::size_t needless =
        std::max(settled - std::min(settled, fewest), size - std::min(size, most));
    recent_.erase(recent_.begin(), recent_.begin() + static_cast<std::ptrdiff_t>(needless));
  }
  newest_ = passing.psn;
  return recent_.emplace_back(passing);
}

Passing& Passings::note_again(Passing passing) {
  const std::size_t place = place_of(passing.psn);
  Passing& there = recent_[place];
  // One from long ago would let a requester that keeps going back fill the memory.
  if (there.psn != passing.psn && recent_.size() > 2 * most_kept) return unkept_ = passing;
  if (there.psn != passing.psn)
    return *recent_.insert(recent_.begin() + static_cast<std::ptrdiff_t>(place), passing);
  passing.round = static_cast<std::uint16_t>(std::min(there.round + 1, 0xffff));
  return there = passing;
}

}  // namespace rocelab::analysis
