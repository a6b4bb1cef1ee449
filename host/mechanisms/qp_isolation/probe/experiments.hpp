#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

/// Throws OutOfReach unless the sender can open two QPs.
inline void require_two_qps(const Rig& sender) {
  if (sender.capabilities().qps < 2) throw OutOfReach("the sender has only one QP");
}

Fingerprint measure_work_conserving(Rig& sender);
Fingerprint measure_loss_stall(Rig& sender);

}  // namespace rocelab
