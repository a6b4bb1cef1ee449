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
    const FrameTime revealer = revealed_by(position);
    if (revealer) fill(position, position + 1, [](Position, Position) {});
    return revealer;
  }

  /// Removes [from, to) from the gaps, and calls `on_removed(from, to)` with each part of a gap.
  template <typename OnRemoved>
  void fill(Position from, Position to, OnRemoved on_removed) {
    auto gap = std::ranges::partition_point(gaps_, [&](const Gap& one) { return one.to <= from; });
    while (gap != gaps_.end() && gap->from < to) {
      const Gap whole = *gap;
      on_removed(std::max(whole.from, from), std::min(whole.to, to));
      gap = gaps_.erase(gap);
      if (whole.from < from) gap = gaps_.insert(gap, {whole.from, from, whole.revealed_by}) + 1;
      if (to < whole.to) gap = gaps_.insert(gap, {to, whole.to, whole.revealed_by});
    }
  }

  bool has_any_from(Position position) const {
    return !gaps_.empty() && gaps_.back().to > position;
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
    const auto gap =
        std::ranges::partition_point(gaps_, [&](const Gap& one) { return one.to <= position; });
    return gap != gaps_.end() && gap->from <= position
               ? static_cast<std::size_t>(gap - gaps_.begin())
               : gaps_.size();
  }

  std::vector<Gap> gaps_;
  std::uint64_t evicted_packets_ = 0;
};

}  // namespace rocelab::analysis
