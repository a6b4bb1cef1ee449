#include "probes/switch_classes.hpp"

#include <fmt/core.h>

#include "probes/experiments.hpp"

namespace rocelab {
namespace {

constexpr std::uint8_t dscps = 64;

/// The frame that waited, if a pause holds this DSCP. All priorities are paused, so the switch's
/// map from one to the other need not be known.
std::optional<Evidence> try_to_hold(SwitchPath& path, std::uint8_t dscp) {
  path.use(dscp);
  const Passage first = path.cross_held();
  if (path.waited(first) != path.waited(path.cross_held()))
    throw Unmeasurable(fmt::format("a pause held only some frames of DSCP {}", dscp));
  if (!path.waited(first)) return {};
  Evidence evidence = first.evidence(0);
  evidence.packet = fmt::format("held SEND of DSCP {}", dscp);
  return evidence;
}

}  // namespace

bool can_pause(const Rig& rig) { return rig.network().may_stall && rig.hears_pauses(); }

void require_pauses(const Rig& rig) {
  if (rig.through_os())
    throw OutOfReach("pause frames cannot be timed through a Linux interface; use a card");
  if (!rig.hears_pauses())
    throw OutOfReach("the tester's NIC keeps pause frames to itself; use a card");
  if (!can_pause(rig))
    throw OutOfReach("the tester may not send pause frames; set tester.allow_stalls = true");
}

bool use_held_class(SwitchPath& path) {
  if (!can_pause(path.rig())) return false;
  const std::uint8_t usual = path.dscp();
  if (try_to_hold(path, usual)) return true;
  for (std::uint8_t dscp = 0; dscp < dscps && !path.rig().network().dscp; ++dscp) {
    if (try_to_hold(path, dscp)) return true;
  }
  path.use(usual);
  return false;
}

void require_held_class(SwitchPath& path) {
  if (!use_held_class(path))
    throw OutOfReach("the switch ignores pause frames for every DSCP that the tester may use");
}

/// A DSCP is lossless if a pause holds its frames.
Fingerprint measure_lossless_classes(Rig& network_switch) {
  require_pauses(network_switch);
  if (network_switch.network().dscp)
    throw OutOfReach("the tester is kept to one DSCP, and must try all; remove tester.dscp");
  SwitchPath path(network_switch);
  Dscps lossless;
  std::vector<Evidence> evidence;
  for (std::uint8_t dscp = 0; dscp < dscps; ++dscp) {
    if (std::optional<Evidence> held = try_to_hold(path, dscp)) {
      lossless.bits |= std::uint64_t{1} << dscp;
      evidence.push_back(std::move(*held));
    }
  }
  return {{Trait::switch_lossless_dscp, Measurement::exactly(lossless, std::move(evidence))}};
}

}  // namespace rocelab
