#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_pfc_reaction(Rig& sender);
Fingerprint measure_lossless_classes(Rig& network_switch);
Fingerprint measure_pause_thresholds(Rig& network_switch);
Fingerprint measure_buffer_alpha(Rig& network_switch);
Fingerprint measure_watchdog(Rig& network_switch);

}  // namespace rocelab
