#pragma once

#include "common/result/charts.hpp"
#include "fabric/simulation/result.hpp"

namespace rocelab::fabric {

/// The topology in three dimensions. `utilization` has a share for each link, or is empty.
Graph3d topology_chart(const Topology& topology, const std::vector<double>& utilization = {});
/// The topology, the flows' completion times, and the link utilization of each dimension or tier.
Charts traffic_charts(const Topology& topology, SimulationResult& simulated);

/// The CDF of completion times. `quantiles` are evenly spaced, from the least to the greatest.
Plot completion_chart(const std::vector<Nanoseconds>& quantiles);

}  // namespace rocelab::fabric
