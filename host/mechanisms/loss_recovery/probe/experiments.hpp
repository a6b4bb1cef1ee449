#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_loss_recovery(Rig& sender);
Fingerprint measure_read_gap_reaction(Rig& sender);

}  // namespace rocelab
