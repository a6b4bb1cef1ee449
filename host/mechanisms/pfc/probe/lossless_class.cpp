#include "mechanisms/pfc/probe/lossless_class.hpp"

#include <algorithm>
#include <bit>

#include "probing/pausable_class.hpp"

namespace rocelab {
namespace {

/// Pauses each priority alone, and returns those that hold back the path's DSCP. If none does, the
/// switch obeys only a pause of all priorities, so all are returned.
Priorities holding_priorities(SwitchPath& path) {
  Priorities holding = 0;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (path.was_held_by_pause(path.send_one_paused({}, only(priority)))) holding |= only(priority);
  }
  return holding == 0 ? all_priorities : holding;
}

}  // namespace

std::vector<HeldClass> find_held_classes(SwitchPath& path) {
  std::vector<HeldClass> classes;
  for (std::uint8_t dscp = 0; dscp < dscp_count; ++dscp) {
    std::optional<Evidence> held = try_to_pause(path, dscp);
    if (!held) continue;
    const Priorities priorities = holding_priorities(path);
    auto known = std::ranges::find(classes, priorities, &HeldClass::priorities);
    if (known == classes.end() || !std::has_single_bit(priorities))
      known = classes.insert(classes.end(), {.priorities = priorities});
    known->dscps.push_back(dscp);
    known->evidence.push_back(std::move(*held));
  }
  return classes;
}

bool is_lossless(const BufferFill& fill, Priorities priorities) {
  const SwitchTrial& trial = fill.trial;
  return trial.xoff_at ? (trial.xoff_priorities & priorities) != 0 : !trial.lost_any();
}

BufferFill use_lossless_class(SwitchPath& path) {
  const std::uint32_t size = path.sizes().largest;
  require_pausable_class(path);
  const std::uint8_t first_dscp = path.dscp();
  BufferFill first = fill_until_xoff(path, size);
  if (path.rig().capabilities().dscp || is_lossless(first, holding_priorities(path))) return first;
  for (const HeldClass& held : find_held_classes(path)) {
    if (std::ranges::find(held.dscps, first_dscp) != held.dscps.end()) continue;
    path.set_dscp(held.dscps.front());
    BufferFill fill = fill_until_xoff(path, size);
    if (is_lossless(fill, held.priorities)) return fill;
  }
  path.set_dscp(first_dscp);
  return first;
}

}  // namespace rocelab
