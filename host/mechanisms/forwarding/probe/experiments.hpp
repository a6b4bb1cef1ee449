#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_switch_latency(Rig& network_switch);
Fingerprint measure_mtu(Rig& network_switch);
Fingerprint measure_dscp_rewriting(Rig& network_switch);

}  // namespace rocelab
