#pragma once

#include "probing/switch_path.hpp"

namespace rocelab {

/// Returns a trial in which the switch forwarded one frame of this size, or nothing if it drops
/// three in a row. One loss alone could be a bit error.
inline std::optional<SwitchTrial> forward_one(SwitchPath& path, std::uint32_t size) {
  for (int tries = 0; tries < 3; ++tries) {
    SwitchTrial trial = path.send_one(size);
    if (!trial.lost_any()) return trial;
  }
  return {};
}

}  // namespace rocelab
