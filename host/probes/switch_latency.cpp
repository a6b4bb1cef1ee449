#include "probes/experiments.hpp"
#include "probes/samples.hpp"
#include "probes/switch_path.hpp"

namespace rocelab {

/// Sends smallest frames from one port to the other, one at a time, so that no queue forms.
Fingerprint measure_switch_latency(Rig& network_switch) {
  SwitchPath path(network_switch);
  std::array<Trace, 2> traces{Trace(network_switch, 0), Trace(network_switch, 1)};
  const auto cross = [&] {
    for (Trace& trace : traces) trace.clear();
    network_switch.forget_lag();
    if (path.cross(path.sizes().empty).lost_any())
      throw Unmeasurable("the switch did not forward a frame");
    return std::vector{delay_between(traces[0].all(Direction::sent).back(),
                                     traces[1].all(Direction::received).back(), network_switch)};
  };
  return {{Trait::switch_latency, sample_until_tight(cross, network_switch.tolerance())}};
}

}  // namespace rocelab
