#pragma once

#include "workflows/analysis/finding.hpp"

namespace rocelab::analysis {

/// Detects a lasting rise in a flow's message latency. Samples are grouped into blocks of eight. A
/// block is inflated if even its lowest latency is over five times, and over 20 us more than, the
/// highest latency of the best earlier block. The best block is the one whose highest is lowest.
class LatencyMonitor {
 public:
  void add(const FrameTime& request, const FrameTime& answer);
  std::optional<Finding> finding() const;

 private:
  /// Consecutive latency samples. A single slow or fast sample proves nothing.
  struct Block {
    unsigned count = 0;
    Duration min_latency = Duration::max();
    Duration max_latency{};
    /// The frames of the block's last sample.
    FrameTime request;
    FrameTime answer;
  };

  Block current_block_;
  std::optional<Block> best_block_;
  /// The slowest inflated block, and the best block before it.
  std::optional<std::pair<Block, Block>> worst_;
  std::uint64_t inflated_samples_ = 0;
};

}  // namespace rocelab::analysis
