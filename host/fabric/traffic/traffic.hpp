#pragma once

#include <vector>

#include "base/text.hpp"
#include "fabric/numbers.hpp"

namespace rocelab::fabric {

struct Transfer {
  Gpu source = 0;
  Gpu destination = 0;
  Bytes size;
  /// From the opening of its stage.
  Nanoseconds start{};
  std::uint32_t job = 0;
  /// ECMP hashes it with the two GPUs.
  std::uint32_t qp = 0;
  /// It stands for this many messages in turn, and pays its path's latency for each.
  std::uint32_t rounds = 1;
};

/// A run of flows, which follows those of the stage before in the list.
struct Stage {
  std::uint32_t end = 0;
  /// It opens this long after time 0, or after the last flow of the stage before.
  Nanoseconds delay{};
  bool follows = false;
};

struct Traffic {
  static constexpr std::size_t most_flows = 20'000'000;

  std::vector<Transfer> flows;
  std::vector<Stage> stages;
  Words jobs;
};

}  // namespace rocelab::fabric
