#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_work_conserving(Rig& sender);
Fingerprint measure_loss_stall(Rig& sender);

}  // namespace rocelab
