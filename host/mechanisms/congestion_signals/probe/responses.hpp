#pragma once

#include "mechanisms/congestion_signals/probe/stimuli.hpp"

namespace rocelab::signals {

/// Gives the sender each of its standard stimuli, on several fresh QPs, and returns its
/// response to each.
std::vector<ResponseCurve> record_responses(Rig& sender, const Baseline& baseline,
                                            const SenderKind& kind);

}  // namespace rocelab::signals
