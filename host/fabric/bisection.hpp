#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// A topology's bisection bandwidth: the smallest capacity, in one direction, of a cut that divides
/// the GPUs into two halves. Switches may fall on either side. The problem is NP-hard, so the
/// result is a range.
struct Bisection {
  /// A proven lower bound, from a formula, from trying every cut, or from an AlltoAll's link loads.
  Rate low;
  /// The capacity of the smallest cut that was found.
  Rate high;
  /// The number of cables in that cut.
  std::uint64_t cables = 0;

  bool is_exact() const { return low >= high; }
};

Bisection bisection_of(const Topology& topology);

}  // namespace rocelab::fabric
