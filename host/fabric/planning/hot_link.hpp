#pragma once

#include "fabric/scenario_export.hpp"
#include "fabric/simulation/run.hpp"

namespace rocelab::fabric {

/// Simulates the traffic, and exports the flows that cross `link` as a tester scenario, with their
/// start times and mean rates. If there are too many distinct flows, those of similar size,
/// duration and start are merged. Throws InputError.
ExportedScenario export_link(const Topology& topology, const Demand& demand,
                             SimulationOptions options, Link link, Rate tester_rate);

}  // namespace rocelab::fabric
