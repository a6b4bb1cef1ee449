#pragma once

#include "mechanisms/pfc/probe/buffer_fill.hpp"

namespace rocelab {

/// DSCPs whose frames wait in the switch while one priority is paused.
struct HeldClass {
  /// The priorities whose pause holds the frames back. Unless that is exactly one, the switch's
  /// classes cannot be told apart this way, and each DSCP is a class of its own.
  Priorities priorities = 0;
  std::vector<std::uint8_t> dscps;
  /// A held frame of each DSCP.
  std::vector<Evidence> evidence;
};

/// Learns the switch's map from DSCP to priority, for every DSCP that a pause holds back.
std::vector<HeldClass> find_held_classes(SwitchPath& path);

/// Whether a `fill_until_xoff` shows a lossless class: the switch paused one of the class's
/// `priorities`, or had room for everything.
bool is_lossless(const BufferFill& fill, Priorities priorities);

/// Makes `path` send with a lossless DSCP, by preference the present one. If there is none, it
/// takes a DSCP that a pause holds back. Returns that DSCP's `fill_until_xoff` with the largest
/// frames. Throws OutOfReach if no DSCP that the tester may use is held back.
BufferFill use_lossless_class(SwitchPath& path);

}  // namespace rocelab
