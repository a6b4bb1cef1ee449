#pragma once

#include "fabric/ston/simulation.hpp"

namespace rocelab::fabric {

/// What is to be exported: all that a GPU sends, or all that goes from it to its neighbour `to`, by
/// a link of their torus or by a circuit.
struct Spot {
  Gpu gpu = 0;
  std::optional<Gpu> to;
};

struct Exported {
  std::string scenario;
  std::uint64_t flows = 0;
  std::uint64_t qps = 0;
  Bytes bytes;
  /// What the rates were multiplied by, so as to fit the tester's link.
  double scale = 1;
};

/// One exchange of each running job that passes the spot, as a scenario for a tester on a link of
/// `tester`. Throws InputError if there is no such link, or nothing passes.
Exported export_traffic(const Cluster& cluster, const Spot& spot, const Terms& terms, Rate tester);

}  // namespace rocelab::fabric
