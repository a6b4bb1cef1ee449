#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_timeouts(Rig& sender);
Fingerprint measure_timeout_rule(Rig& sender);
Fingerprint measure_min_timeout(Rig& sender);
Fingerprint measure_give_up_time(Rig& sender);

}  // namespace rocelab
