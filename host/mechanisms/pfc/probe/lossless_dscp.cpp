#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/probe/lossless_class.hpp"
#include "mechanisms/pfc/traits.hpp"

namespace rocelab {
namespace {

Measurement dscps_of(const std::vector<HeldClass>& classes) {
  Dscps dscps;
  std::vector<Evidence> evidence;
  for (const HeldClass& held : classes) {
    for (const std::uint8_t dscp : held.dscps) dscps.bits |= std::uint64_t{1} << dscp;
    evidence.insert(evidence.end(), held.evidence.begin(), held.evidence.end());
  }
  return Measurement::exactly(dscps, std::move(evidence));
}

}  // namespace

/// Some switches obey pauses on lossy priorities too. So each class that a pause holds back is
/// filled, and is lossless if the switch then pauses the tester.
Fingerprint measure_lossless_classes(Rig& network_switch) {
  SwitchPath path(network_switch);
  const std::vector<HeldClass> classes = find_held_classes(path);
  std::vector<HeldClass> lossless;
  for (const HeldClass& held : classes) {
    path.set_dscp(held.dscps.front());
    const BufferFill fill = fill_until_xoff(path, path.sizes().largest);
    if (!is_lossless(fill, held.priorities)) continue;
    lossless.push_back(held);
    if (fill.trial.xoff_at)
      lossless.back().evidence.push_back({false, "pause", Psn(), *fill.trial.xoff_at});
  }
  // If the switch never sends XOFF, but obeys pauses for only some DSCPs, then PFC is enabled for
  // those, and they are reported as lossless. The missing XOFF is reported by pfc_xoff, as `never`.
  const Measurement held = dscps_of(classes);
  const bool is_selective = held.value != Value(Dscps{~std::uint64_t{0}});
  return {
      {trait::switch_lossless_dscp, lossless.empty() && is_selective ? held : dscps_of(lossless)}};
}

}  // namespace rocelab
