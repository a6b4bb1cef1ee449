#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// The least that must be cut, each way, to part the GPUs into halves. Switches may go with either.
struct Bisection {
  /// No cut has less: by a theorem, by trying every cut, or by the load of an AlltoAll.
  Rate low;
  /// Of the narrowest cut that was found.
  Rate high;
  std::uint64_t cables = 0;

  bool is_exact() const { return low >= high; }
};

Bisection bisection_of(const Topology& topology);

}  // namespace rocelab::fabric
