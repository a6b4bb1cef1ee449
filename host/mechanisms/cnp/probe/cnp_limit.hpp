#pragma once

#include "probing/receiver_link.hpp"

// These functions measure the receiver's CNP rate limiter.
namespace rocelab {

/// Finds what the limiter does with a mark that comes too soon, and then measures its interval in
/// the way that suits it. The interval starts at zero if every mark drew a CNP.
Measurement measure_cnp_interval(ReceiverLink& link);

/// Finds which QPs share one limiter. It opens QPs of its own, so no other link may be open.
Measurement measure_cnp_scope(Rig& receiver, const Measurement& interval);

}  // namespace rocelab
