#include <fmt/core.h>

#include "mechanisms/forwarding/probe/experiments.hpp"
#include "mechanisms/forwarding/probe/forward_one.hpp"
#include "mechanisms/forwarding/traits.hpp"
#include "probing/pausable_class.hpp"

namespace rocelab {

/// Sends a frame of each DSCP, starting with the usual one, until one leaves with another DSCP.
Fingerprint measure_dscp_rewriting(Rig& network_switch) {
  SwitchPath path(network_switch);
  const std::uint8_t usual_dscp = path.dscp();
  std::vector<Evidence> unchanged;
  for (std::uint8_t offset = 0; offset < dscp_count; ++offset) {
    // A bench that allows only one DSCP can show that the switch rewrites, but not that it never
    // does.
    if (offset > 0) require(network_switch, Need::any_dscp);
    path.set_dscp((usual_dscp + offset) % dscp_count);
    const std::optional<SwitchTrial> trial = forward_one(path, path.sizes().smallest);
    // A DSCP that the switch drops does not leave with another.
    if (!trial) continue;
    Evidence sent = trial->sent_evidence(0);
    Evidence arrived = trial->evidence(0);
    const std::uint8_t dscp_out = trial->frames.front().dscp;
    sent.packet += fmt::format(" of DSCP {}", path.dscp());
    arrived.packet += fmt::format(" of DSCP {}", dscp_out);
    if (dscp_out != path.dscp())
      return {{trait::switch_rewrites_dscp, Measurement::exactly(Flag{true}, {sent, arrived})}};
    if (unchanged.empty()) unchanged = {sent, arrived};
  }
  // Without this check, a switch that stopped forwarding would seem to rewrite nothing.
  path.set_dscp(usual_dscp);
  if (!forward_one(path, path.sizes().smallest))
    throw Wedged("the switch forwarded frames at first, and then none");
  return {{trait::switch_rewrites_dscp, Measurement::exactly(Flag{false}, std::move(unchanged))}};
}

}  // namespace rocelab
