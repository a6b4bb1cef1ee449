#pragma once

#include <set>

#include "workflows/analysis/alignment/path.hpp"

// A file that was merged from several taps, or a mirror of both a port's ingress and another's
// egress, may hold each frame twice with no difference but its time. These functions tell such
// copies from retransmissions, and work out which tap made each.
namespace rocelab::analysis {

/// The lags at which sniffers have been found to repeat the frames of any path.
using KnownLags = std::set<std::pair<std::uint64_t, Stamp>>;

/// Adds to `path.repetitions` each capture point that is found to repeat the path's frames.
void find_repetitions(const Window& window, Path& path, KnownLags& known_lags);

/// For each of `path.sightings`, which copy of its frame it is. All are 0 without a repetition.
std::vector<std::uint8_t> number_copies(const Window& window, const Path& path);

}  // namespace rocelab::analysis
