#pragma once

#include "fabric/scenario_export.hpp"
#include "fabric/ston/simulation.hpp"

namespace rocelab::fabric {

/// What is to be exported: all that a GPU sends, or all that goes from it to its neighbour `to`, by
/// a link of their torus or by a circuit.
struct Spot {
  Gpu gpu = 0;
  std::optional<Gpu> to;
};

/// One exchange of each running job that passes the spot, as a scenario for a tester on a link of
/// `tester`. Throws InputError if there is no such link, or nothing passes.
Exported export_traffic(const Cluster& cluster, const Spot& spot, const Terms& terms, Rate tester);

}  // namespace rocelab::fabric
