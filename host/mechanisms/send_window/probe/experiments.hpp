#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

Fingerprint measure_messages_in_flight(Rig& sender);
Fingerprint measure_ack_request_interval(Rig& sender);

}  // namespace rocelab
