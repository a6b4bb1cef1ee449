#pragma once

#include "reproduce/reproduction.hpp"

namespace rocelab::reproduce {

/// Plays a draft, and takes from it the cues that never acted. Throws InputError if the stage
/// cannot play it, and RunError if the run cannot be trusted.
Replayed attempt(Draft& draft, const analysis::Analysis& capture, const Player& play,
                 std::uint64_t draw);

}  // namespace rocelab::reproduce
