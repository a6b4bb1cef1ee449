#pragma once

#include "workflows/analysis/alignment/path.hpp"

namespace rocelab::analysis {

/// Looks for effects that come before their causes, as they do if `path` and its reverse were
/// stamped by different clocks. It then moves the later direction back just far enough to restore
/// the order. The true offset may be larger, so no delay can be measured from one direction to the
/// other.
void remove_direction_skew(Window& window, Path& path);

}  // namespace rocelab::analysis
