#pragma once

#include "analysis/progress.hpp"

namespace rocelab::analysis {

struct Rival {
  std::size_t flow = 0;
  const Progress* progress = nullptr;
  /// It had marks, CNPs or losses, so that its rate is not merely its own choice.
  bool held_back = false;
};

/// Of flows of one kind to one host: whether those that ran side by side kept unequal shares.
std::optional<Finding> unfairness_among(std::vector<Rival> rivals, const std::vector<Flow>& flows);

}  // namespace rocelab::analysis
