#pragma once

#include <algorithm>
#include <vector>

#include "analysis/moment.hpp"

namespace rocelab::analysis {

/// PSNs, unwrapped.
using Position = std::int64_t;

/// The packets of a sequence that were passed over, and have not come since.
class Holes {
 public:
  /// They come in ascending order. `shown` is the frame that passed over them.
  void add(Position from, Position to, const Moment& shown) {
    constexpr std::size_t most = 1024;
    if (holes_.size() >= most) {
      forgotten_ += static_cast<std::uint64_t>(holes_.front().to - holes_.front().from);
      holes_.erase(holes_.begin());
    }
    holes_.push_back({from, to, shown});
  }

  /// The frame that showed the hole at `position`, or no frame.
  Moment shown(Position position) const {
    const std::size_t index = index_of(position);
    return index < holes_.size() ? holes_[index].shown : Moment();
  }

  /// Returns what `shown` would have.
  Moment fill(Position position) {
    const std::size_t index = index_of(position);
    if (index == holes_.size()) return {};
    const Hole hole = holes_[index];
    auto place = holes_.erase(holes_.begin() + static_cast<std::ptrdiff_t>(index));
    if (position + 1 < hole.to) place = holes_.insert(place, {position + 1, hole.to, hole.shown});
    if (hole.from < position) holes_.insert(place, {hole.from, position, hole.shown});
    return hole.shown;
  }

  /// Those that were too many to keep count as lying below any limit.
  std::uint64_t count_below(Position limit) const {
    std::uint64_t count = forgotten_;
    for (const Hole& hole : holes_)
      count += static_cast<std::uint64_t>(std::clamp(limit, hole.from, hole.to) - hole.from);
    return count;
  }

 private:
  struct Hole {
    Position from;
    Position to;
    Moment shown;
  };

  std::size_t index_of(Position position) const {
    const auto found = std::ranges::find_if(
        holes_.rbegin(), holes_.rend(), [&](const Hole& hole) { return hole.from <= position; });
    return found != holes_.rend() && position < found->to
               ? static_cast<std::size_t>(holes_.rend() - found - 1)
               : holes_.size();
  }

  std::vector<Hole> holes_;
  std::uint64_t forgotten_ = 0;
};

}  // namespace rocelab::analysis
