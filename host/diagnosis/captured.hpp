#pragma once

#include "diagnosis/explanation.hpp"
#include "reproduce/reproduction.hpp"

namespace rocelab {

/// As `explain`, for an incident whose scenario was made from a capture. It is inconclusive unless
/// the bench repeats the capture, and never healthy where the capture has a finding.
Explanation explain_capture(Incident incident, const analysis::Analysis& capture,
                            const reproduce::Reproduction& reproduction,
                            const MakeTwins& make_twins);

}  // namespace rocelab
