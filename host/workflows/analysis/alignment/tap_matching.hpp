#pragma once

#include "workflows/analysis/alignment/path.hpp"

namespace rocelab::analysis {

/// Fills in `path.copies` and `path.has_unique_identities`.
void sort_by_identity(const Window& window, Path& path);

/// Assigns each sighting of the path to a tap, and links the copies of each packet under a leader.
///
/// Each leader gets a time on the clock of the path's earliest tap. Any one tap shows cause before
/// effect, and so does the earliest stamp of each packet. So the true offsets of the clocks are not
/// needed.
void match_taps(Window& window, Path& path);

}  // namespace rocelab::analysis
