#pragma once

#include "probes/receiver_link.hpp"

namespace rocelab {

// Both need a link on which every packet is marked. They count CNPs and do not time them, so noise
// on a CNP's delay costs nothing.

/// Searches for the least gap at which every mark of a stream draws a CNP.
Measurement measure_cnp_interval(ReceiverLink& link);

/// Marks two QPs together, and sees whether that doubles the CNPs. The link's first two QPs are of
/// one address, and its third, if it has one, is of another.
Measurement measure_cnp_scope(ReceiverLink& link, const Measurement& interval);

}  // namespace rocelab
