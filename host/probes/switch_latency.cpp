#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/samples.hpp"

namespace rocelab {

/// Sends smallest frames from one port to the other, one at a time, so that no queue forms.
Fingerprint measure_switch_latency(Rig& network_switch) {
  std::array<QpKey, 2> ends;
  for (std::size_t side = 0; side < 2; ++side) {
    ends[side] = {.qp = network_switch.port(side).open(),
                  .ip = network_switch.address(side, IpVersion::v4),
                  .mac = network_switch.port(side).mac()};
  }
  Workload workload{.vlan = network_switch.network().vlan};
  workload.traffic_class = network_switch.network().traffic_class();
  for (std::size_t side = 0; side < 2; ++side) {
    network_switch.port(side).connect(ends[side].qp,
                                      connection_to(ends[1 - side], ends[side], workload));
  }
  std::array<Trace, 2> traces{Trace(network_switch, 0), Trace(network_switch, 1)};

  Psn psn;
  const auto cross_from = [&](std::size_t side) {
    Port& port = network_switch.port(side);
    for (Trace& trace : traces) trace.clear();
    network_switch.forget_lag();
    psn = psn + 1;
    const auto ours = [&](const Packet& packet) { return packet.psn == psn; };
    // An empty SEND is the only RoCE packet that fits Ethernet's shortest frame.
    const TrainId train = port.start({.connection = ends[side].qp,
                                      .verb = Verb::send,
                                      .first_psn = psn,
                                      .start = port.earliest(2)});
    const std::optional<Seen> sent = traces[side].await(Direction::sent, ours, longest_answer);
    const std::optional<Seen> forwarded =
        traces[1 - side].await(Direction::received, ours, longest_answer);
    port.stop(train, port.clock().now());
    if (!sent || !forwarded) throw Unmeasurable("the switch did not forward a frame");
    return delay_between(*sent, *forwarded, network_switch);
  };

  cross_from(1);  // teaches the switch where the far port is
  return {{Trait::switch_latency, sample_until_tight([&] { return std::vector{cross_from(0)}; },
                                                     network_switch.tolerance())}};
}

}  // namespace rocelab
