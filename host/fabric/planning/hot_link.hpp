#pragma once

#include "fabric/scenario_export.hpp"
#include "fabric/simulation/play.hpp"

namespace rocelab::fabric {

/// Plays the traffic, and exports what crosses a link: each flow's part, with its start and its
/// mean rate. Where they are too many, those that are nearly alike are made alike. Throws
/// InputError.
Exported export_link(const Topology& topology, const Demand& demand, PlayTerms terms, Link link,
                     Rate tester);

}  // namespace rocelab::fabric
