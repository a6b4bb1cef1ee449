#pragma once

#include "mechanisms/ecn/probe/marking_results.hpp"
#include "mechanisms/ecn/probe/saturation.hpp"

namespace rocelab {

/// Finds where the switch marks. The result is empty if the marks do not tell.
/// `pipeline_frames` is the most frames that the switch's pipeline holds.
std::optional<MarkingPoint> find_marking_point(SteadyQueue& queue, const Saturation& saturation,
                                               int pipeline_frames);

}  // namespace rocelab
