#pragma once

#include "probes/switch_path.hpp"

namespace rocelab {

/// Whether the tester may send pause frames, and can time them.
bool can_pause(const Rig& rig);
/// Throws OutOfReach unless it can.
void require_pauses(const Rig& rig);

/// Puts the path on a DSCP that a pause holds, if there is one that the tester may use.
bool use_held_class(SwitchPath& path);
/// Throws OutOfReach if there is none.
void require_held_class(SwitchPath& path);

}  // namespace rocelab
