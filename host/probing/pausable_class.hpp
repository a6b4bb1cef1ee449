#pragma once

#include "probing/switch_path.hpp"

namespace rocelab {

/// Whether the bench allows the tester to send pause frames, and its port can send them on time.
bool can_pause(const Rig& rig);

inline constexpr std::uint8_t dscp_count = 64;

/// Pauses the switch's egress port and sends a frame with this DSCP. Returns that frame as evidence
/// if the pause held it back. All priorities are paused, so the switch's map from DSCP to priority
/// need not be known.
std::optional<Evidence> try_to_pause(SwitchPath& path, std::uint8_t dscp);

/// Makes `path` send with a DSCP for which the switch obeys PFC. Returns false if the tester may
/// use no such DSCP.
bool use_pausable_class(SwitchPath& path);
/// Like `use_pausable_class`, but throws OutOfReach instead of returning false.
void require_pausable_class(SwitchPath& path);

}  // namespace rocelab
