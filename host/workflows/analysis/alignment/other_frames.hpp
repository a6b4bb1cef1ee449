#pragma once

#include "workflows/analysis/alignment/path.hpp"

namespace rocelab::analysis {

/// Corrects the times of the frames that are not RoCEv2, by the lags that `paths` show for their
/// taps. It also links the copies of each pause frame. That crosses only one link, but two taps may
/// watch it.
void align_other_frames(Window& window, const std::vector<Path*>& paths, Stamp resolution);

}  // namespace rocelab::analysis
