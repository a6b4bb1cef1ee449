#pragma once

#include "analysis/finding.hpp"

namespace rocelab::analysis {

/// Looks for a lasting rise in the time that a flow's messages wait for their answers.
class LatencyWatch {
 public:
  void add(const Moment& request, const Moment& answer);
  std::optional<Finding> finding() const;

 private:
  /// Some answers in a row. One slow answer, or one quick one, proves nothing.
  struct Block {
    unsigned count = 0;
    Duration least = Duration::max();
    Duration most{};
    Moment request;
    Moment answer;
  };

  Block block_;
  std::optional<Block> quickest_;
  /// The block that was slowest for the quickest before it, and that one.
  std::optional<std::pair<Block, Block>> worst_;
  std::uint64_t inflated_ = 0;
};

}  // namespace rocelab::analysis
