#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_mtu(Rig& network_switch);

}  // namespace rocelab
