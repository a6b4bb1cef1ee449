#pragma once

#include <span>
#include <string>

#include "fabric/numbers.hpp"

namespace rocelab::fabric {

/// Flows that are alike, on the link that is exported.
struct Stream {
  std::string job;
  std::uint64_t flows = 0;
  /// Of each, in the fabric.
  Bytes size;
  double bits_per_second = 0;
  Nanoseconds start{};
};

struct Exported {
  static constexpr std::uint64_t most_qps = 1024;
  static constexpr std::size_t most_streams = most_qps / 2;

  std::string scenario;
  std::uint64_t flows = 0;
  std::uint64_t qps = 0;
  Bytes bytes;
  /// What the rates were multiplied by, so as to fit the tester's link. Starts are divided by it.
  double scale = 1;
};

/// A scenario in which the tester sends these, on a link of `tester`. `what` goes into its first
/// comment. Throws InputError if there are too many.
Exported scenario_of(std::span<const Stream> streams, const std::string& what, Rate tester);

}  // namespace rocelab::fabric
