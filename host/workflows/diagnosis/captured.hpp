#pragma once

#include "workflows/diagnosis/explanation.hpp"
#include "workflows/reproduce/reproduction.hpp"

namespace rocelab {

/// Like `explain`, for an incident whose scenario was derived from a capture. The verdict is
/// inconclusive unless the bench reproduces the capture, and is never healthy if the capture has a
/// finding.
Explanation explain_capture(Incident incident, const analysis::Analysis& capture,
                            const reproduce::Reproduction& reproduction,
                            const MakeLineup& make_lineup);

}  // namespace rocelab
