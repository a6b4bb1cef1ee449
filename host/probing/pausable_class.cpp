#include "probing/pausable_class.hpp"

#include <fmt/core.h>

#include "probing/experiment.hpp"

namespace rocelab {

std::optional<Evidence> try_to_pause(SwitchPath& path, std::uint8_t dscp) {
  path.set_dscp(dscp);
  const SwitchTrial first = path.send_one_paused();
  if (path.was_held_by_pause(first) != path.was_held_by_pause(path.send_one_paused()))
    throw Unmeasurable(fmt::format("a pause held only some frames of DSCP {}", dscp));
  if (!path.was_held_by_pause(first)) return {};
  Evidence evidence = first.evidence(0);
  evidence.packet = fmt::format("held {} of DSCP {}", evidence.packet, dscp);
  return evidence;
}

bool can_pause(const Rig& rig) {
  return rig.capabilities().may_stall && rig.capabilities().pause_frames;
}

bool use_pausable_class(SwitchPath& path) {
  if (!can_pause(path.rig())) return false;
  const std::uint8_t original_dscp = path.dscp();
  if (try_to_pause(path, original_dscp)) return true;
  // The other DSCPs are tried only if the bench does not fix one.
  for (std::uint8_t dscp = 0; dscp < dscp_count && !path.rig().capabilities().dscp; ++dscp) {
    if (try_to_pause(path, dscp)) return true;
  }
  path.set_dscp(original_dscp);
  return false;
}

void require_pausable_class(SwitchPath& path) {
  if (!use_pausable_class(path))
    throw OutOfReach("the switch ignores pause frames for every DSCP that the tester may use");
}

}  // namespace rocelab
