#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/pausable_class.hpp"

namespace rocelab {

/// Tries each of the 64 DSCPs. A DSCP is lossless if a pause holds its frames back.
Fingerprint measure_lossless_classes(Rig& network_switch) {
  SwitchPath path(network_switch);
  Dscps lossless;
  std::vector<Evidence> evidence;
  for (std::uint8_t dscp = 0; dscp < dscp_count; ++dscp) {
    if (std::optional<Evidence> held = try_to_pause(path, dscp)) {
      lossless.bits |= std::uint64_t{1} << dscp;
      evidence.push_back(std::move(*held));
    }
  }
  return {{trait::switch_lossless_dscp, Measurement::exactly(lossless, std::move(evidence))}};
}

}  // namespace rocelab
