#include "mechanisms/forwarding/probe/experiments.hpp"
#include "mechanisms/forwarding/probe/forward_one.hpp"
#include "mechanisms/forwarding/traits.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t max_path_mtu = 4096;
/// A RoCE payload is padded to a multiple of four bytes, so packets grow in such steps.
constexpr std::uint32_t size_step = 4;

}  // namespace

/// Finds the largest frame that the switch forwards, by a binary search. The frames are WRITEs with
/// immediate data, which have the longest headers of any packet that carries a full payload.
Fingerprint measure_mtu(Rig& network_switch) {
  SwitchPath path(network_switch, Verb::write_immediate, max_path_mtu);
  // `dropped` and `forwarded` are frame sizes in bytes, which close in on the limit from each side.
  std::uint32_t dropped = path.sizes().empty + max_path_mtu;
  if (const std::optional<SwitchTrial> trial = forward_one(path, dropped))
    return {{trait::switch_mtu, Measurement::exactly(Beyond{}, {trial->evidence(0)})}};

  std::uint32_t forwarded = path.sizes().largest;
  while (dropped - forwarded > size_step) {
    const std::uint32_t middle = forwarded + (dropped - forwarded) / (2 * size_step) * size_step;
    if (forward_one(path, middle)) {
      forwarded = middle;
    } else {
      dropped = middle;
    }
  }
  // Without this check, a switch that stopped during the search would seem to have a small MTU.
  const std::optional<SwitchTrial> trial = forward_one(path, forwarded);
  if (!trial) throw Unmeasurable("the switch dropped frames of a size that it had forwarded");

  const Bytes largest{path.packet_size(forwarded)};
  return {{trait::switch_mtu,
           {.value = largest,
            .interval = {largest, Bytes{largest.count + size_step - 1}},
            .evidence = {trial->evidence(0)}}}};
}

}  // namespace rocelab
