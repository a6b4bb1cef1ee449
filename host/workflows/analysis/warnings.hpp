#pragma once

#include "workflows/analysis/summary.hpp"

namespace rocelab::analysis {

/// Adds a warning for each defect of the capture and each doubt, and says if it is `undecided`.
void add_warnings(Analysis& analysis, const Doubts& doubts);

/// For example, "UDP port 4793 (Ultra Ethernet)".
std::string name_of(const Dissection::Protocol& protocol);
/// The first few of Analysis::other_frames, the most frames first.
std::vector<std::pair<Dissection::Protocol, std::uint64_t>> most_common_protocols(
    const Analysis& analysis);

}  // namespace rocelab::analysis
