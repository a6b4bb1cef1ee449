#include "mechanisms/forwarding/probe/mtu.hpp"
#include "mechanisms/forwarding/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/samples.hpp"
#include "probing/switch_path.hpp"

namespace rocelab {
namespace {

/// Times minimum-size frames through the switch, one at a time so that no queue forms.
Fingerprint measure_switch_latency(Rig& network_switch) {
  SwitchPath path(network_switch);
  std::array<Trace, 2> traces{Trace(network_switch, 0), Trace(network_switch, 1)};
  const auto send_one = [&] {
    for (Trace& trace : traces) trace.clear();
    network_switch.forget_lag();
    if (path.send_one(path.sizes().empty).lost_any())
      throw Unmeasurable("the switch did not forward a frame");
    return std::vector{delay_between(traces[0].all(Direction::sent).back(),
                                     traces[1].all(Direction::received).back(), network_switch)};
  };
  return {{trait::switch_latency, sample_until_tight(send_one, network_switch.tolerance())}};
}

}  // namespace

std::vector<Experiment> forwarding_experiments() {
  return {{.traits = {trait::switch_latency},
           .perform = measure_switch_latency,
           .traffic = "The tester sends single frames through the switch."},
          {.traits = {trait::switch_mtu},
           .perform = measure_mtu,
           .needs = {Need::jumbo_frames},
           .traffic = "The tester sends single frames of up to 4 KiB through the switch."}};
}

}  // namespace rocelab
