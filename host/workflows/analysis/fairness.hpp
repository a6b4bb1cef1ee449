#pragma once

#include "workflows/analysis/byte_progress.hpp"

namespace rocelab::analysis {

/// One of several similar flows to the same host.
struct Competitor {
  /// An index into Analysis::flows.
  std::size_t flow = 0;
  const ByteProgress* progress = nullptr;
  /// Whether the flow saw marks, CNPs or loss. If not, a low rate may be the application's choice.
  bool congested = false;
};

/// Reports unfairness if concurrent flows get unequal shares: Jain's index is at most 0.85 in both
/// the third and the fourth quarter of their common time, and in the two together. The first half
/// is left for congestion control to converge.
std::optional<Finding> unfairness_among(std::vector<Competitor> group,
                                        const std::vector<Flow>& flows);

}  // namespace rocelab::analysis
