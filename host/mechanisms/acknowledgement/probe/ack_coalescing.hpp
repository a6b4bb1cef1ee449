#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

/// Counts how many requests, each with AckReq set, the receiver covers with one ACK.
Fingerprint measure_ack_coalescing(Rig& receiver);

}  // namespace rocelab
