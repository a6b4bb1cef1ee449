#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_drain_rate(Rig& receiver);
Fingerprint measure_address_cache(Rig& receiver);
Fingerprint measure_rnr_stall(Rig& receiver);
Fingerprint measure_migreq0(Rig& receiver);
Fingerprint measure_read_depth(Rig& receiver);

}  // namespace rocelab
