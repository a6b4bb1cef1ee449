#pragma once

#include "probing/receiver_link.hpp"

namespace rocelab {

// These functions measure the receiver's CNP rate limiter, and need `link.mark_all()` to be in
// force. They count CNPs instead of timing them, so jitter in a CNP's delay costs no accuracy.

/// Searches for the shortest gap between ECN-marked packets at which every one still triggers a
/// CNP.
Measurement measure_cnp_interval(ReceiverLink& link);

/// Finds which QPs share one rate limiter. It marks two QPs at once, each just slowly enough for a
/// limiter of its own: the CNPs double unless the QPs share one. The link's first two QPs must have
/// the same tester address, and its third, if any, another.
Measurement measure_cnp_scope(ReceiverLink& link, const Measurement& interval);

}  // namespace rocelab
