#pragma once

#include "fabric/simulation/played.hpp"
#include "report/page/page.hpp"

namespace rocelab {

/// The topology in three dimensions. `uses` has a share for each link, or none.
Pictures pictures_of(const fabric::Topology& topology, const std::vector<double>& uses = {});
/// That, the use of each dimension or tier, and the completion times.
Pictures pictures_of(const fabric::Topology& topology, fabric::Played& played);

/// `quantiles` are evenly spaced, from the least to the greatest.
Pictures completion_curve(const std::vector<fabric::Nanoseconds>& quantiles);

}  // namespace rocelab
