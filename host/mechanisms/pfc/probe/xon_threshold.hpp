#pragma once

#include "mechanisms/pfc/probe/buffer_fill.hpp"

namespace rocelab {

/// The depth at which a switch lets the tester's first port resume.
struct XonThreshold {
  /// The switch let the tester resume at `low` frames, and did not at `high`.
  DepthRange depth;
  std::vector<Evidence> evidence;
};

/// Bounds the threshold by when the switch's pause ended while a queue was draining. That is all
/// that a tester can do if it may not pause the switch.
XonThreshold time_xon_threshold(const SwitchPath& path, const SwitchTrial& overflow);

/// Searches for the threshold by counting frames. `overflow` is a `fill_while_paused` that
/// triggered XOFF. Throws Unmeasurable if the switch's pause ends while its queue stays full.
XonThreshold find_xon_threshold(SwitchPath& path, const BufferFill& overflow,
                                const XoffThreshold& xoff);

}  // namespace rocelab
