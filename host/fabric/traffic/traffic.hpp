#pragma once

#include <vector>

#include "common/text.hpp"
#include "fabric/types.hpp"

namespace rocelab::fabric {

/// One flow to be simulated.
struct Transfer {
  Gpu source = 0;
  Gpu destination = 0;
  Bytes size;
  /// Relative to the start of the flow's stage.
  Nanoseconds start{};
  /// An index into Traffic::jobs.
  std::uint32_t job = 0;
  /// The queue pair number, which ECMP hashes together with the source and destination.
  std::uint32_t qp = 0;
  /// The number of consecutive messages that the flow represents. Each adds the path's latency.
  std::uint32_t messages = 1;
};

/// A step of a job: the flows in Traffic::flows from the previous stage's `end` up to this stage's.
struct Stage {
  std::uint32_t end = 0;
  /// The stage starts `delay` after time 0 or, if `follows_previous` is set, `delay` after the last
  /// flow of the previous stage completes.
  Nanoseconds delay{};
  bool follows_previous = false;
};

struct Traffic {
  static constexpr std::size_t max_flows = 20'000'000;

  std::vector<Transfer> flows;
  std::vector<Stage> stages;
  /// The jobs' names.
  Words jobs;
};

}  // namespace rocelab::fabric
