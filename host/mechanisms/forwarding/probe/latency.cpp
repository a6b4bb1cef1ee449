#include "mechanisms/forwarding/probe/experiments.hpp"
#include "mechanisms/forwarding/probe/forward_one.hpp"
#include "mechanisms/forwarding/traits.hpp"
#include "probing/samples.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {

/// Times minimum-size frames through the switch, one at a time so that no queue forms.
///
/// A cut-through switch can start to send a frame before the frame's last bit has arrived, and its
/// latency is then negative. Samples cannot be, so they are timed from the frame's first bit, and
/// the frame's own time is subtracted from their median.
Fingerprint measure_switch_latency(Rig& network_switch) {
  SwitchPath path(network_switch);
  const Duration frame_time = std::chrono::ceil<std::chrono::nanoseconds>(
      ethernet::first_to_last_bit(ethernet::shortest, network_switch.port(0).rate()));
  std::array<Trace, 2> traces{Trace(network_switch, 0), Trace(network_switch, 1)};
  const auto send_one = [&] {
    for (Trace& trace : traces) trace.clear();
    network_switch.forget_lag();
    if (!forward_one(path, path.sizes().empty))
      throw Unmeasurable("the switch dropped three frames in a row while its queues were empty");
    TracedPacket sent = traces[0].all(Direction::sent).back();
    sent.last_bit -= frame_time;
    return std::vector{
        delay_between(sent, traces[1].all(Direction::received).back(), network_switch)};
  };
  Measurement latency = sample_until_tight(send_one, network_switch.tolerance());
  const auto from_last_bit = [&](const Value& time) {
    return std::get<Duration>(time) - frame_time;
  };
  const Duration value = from_last_bit(latency.value.value_or(frame_time));
  Duration low = from_last_bit(latency.interval.low);
  // A lagging tester leaves the lower bound at the frame's first bit, which is no sign of
  // cut-through.
  if (low == -frame_time && value >= Duration::zero()) low = Duration::zero();
  latency.value = value;
  latency.interval = {low, from_last_bit(latency.interval.high)};
  return {{trait::switch_latency, latency}};
}

}  // namespace rocelab
