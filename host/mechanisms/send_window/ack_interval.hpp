#pragma once

#include "traits/personality.hpp"

namespace rocelab {

/// Returns the `ack_request_interval` that a sender uses, or nothing if it is unlimited. A stated
/// interval that is too long for the sender's congestion control gives way to the usual one.
std::optional<std::uint32_t> ack_interval_in_use(const Personality& sender);

}  // namespace rocelab
