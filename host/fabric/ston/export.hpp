#pragma once

#include "fabric/scenario_export.hpp"
#include "fabric/ston/simulation.hpp"

namespace rocelab::fabric {

/// Selects the traffic to export: everything that `gpu` sends or, if `to` is set, everything on the
/// link from `gpu` to that neighbour. The link may be a torus link or a circuit.
struct ExportPoint {
  Gpu gpu = 0;
  std::optional<Gpu> to;
};

/// Exports the selected flows from one AlltoAll of each running job, as a scenario for a tester
/// whose link has the rate `tester_rate`. Throws InputError if the link does not exist, or if no
/// flow is selected.
ExportedScenario export_traffic(const Cluster& cluster, const ExportPoint& point,
                                const StonOptions& options, Rate tester_rate);

}  // namespace rocelab::fabric
