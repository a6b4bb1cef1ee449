#pragma once

#include <algorithm>
#include <vector>

#include "workflows/analysis/frame_time.hpp"

namespace rocelab::analysis {

/// A PSN relative to the flow's first one. It keeps counting where the 24-bit PSN wraps.
using Position = std::int64_t;

/// The ranges of PSNs that a sequence skipped, and that have not been seen since.
class PsnGaps {
 public:
  /// Adds the gap [from, to). Gaps must be added in ascending order. `revealed_by` is the first
  /// frame after the gap.
  void add(Position from, Position to, const FrameTime& revealed_by) {
    constexpr std::size_t max_gaps = 1024;
    if (gaps_.size() >= max_gaps) {
      evicted_packets_ += static_cast<std::uint64_t>(gaps_.front().to - gaps_.front().from);
      gaps_.erase(gaps_.begin());
    }
    gaps_.push_back({from, to, revealed_by});
  }

  /// The frame that revealed the gap at `position`, or an empty FrameTime if there is no gap.
  FrameTime revealed_by(Position position) const {
    const std::size_t index = index_of(position);
    return index < gaps_.size() ? gaps_[index].revealed_by : FrameTime();
  }

  /// Removes `position` from its gap. Returns the frame that revealed the gap, if there was one.
  FrameTime fill(Position position) {
    const std::size_t index = index_of(position);
    if (index == gaps_.size()) return {};
    const Gap gap = gaps_[index];
    auto place = gaps_.erase(gaps_.begin() + static_cast<std::ptrdiff_t>(index));
    if (position + 1 < gap.to) place = gaps_.insert(place, {position + 1, gap.to, gap.revealed_by});
    if (gap.from < position) gaps_.insert(place, {gap.from, position, gap.revealed_by});
    return gap.revealed_by;
  }

  /// Counts the missing packets below `limit`, including all whose gaps were evicted to bound
  /// memory.
  std::uint64_t count_below(Position limit) const {
    std::uint64_t count = evicted_packets_;
    for (const Gap& gap : gaps_)
      count += static_cast<std::uint64_t>(std::clamp(limit, gap.from, gap.to) - gap.from);
    return count;
  }

 private:
  struct Gap {
    Position from;
    Position to;
    FrameTime revealed_by;
  };

  std::size_t index_of(Position position) const {
    const auto found = std::ranges::find_if(gaps_.rbegin(), gaps_.rend(),
                                            [&](const Gap& gap) { return gap.from <= position; });
    return found != gaps_.rend() && position < found->to
               ? static_cast<std::size_t>(gaps_.rend() - found - 1)
               : gaps_.size();
  }

  std::vector<Gap> gaps_;
  std::uint64_t evicted_packets_ = 0;
};

}  // namespace rocelab::analysis
