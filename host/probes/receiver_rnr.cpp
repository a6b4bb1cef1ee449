#include "probes/experiments.hpp"
#include "probes/receiver_strain.hpp"

namespace rocelab {

/// A WRITE's QP has no receive buffers, so a SEND to it always draws an RNR NAK. WRITEs on a second
/// QP follow at once, and are timed against those that follow a WRITE.
Fingerprint measure_rnr_stall(Rig& receiver) {
  require_leave_to_strain(receiver);
  ReceiverLink link(receiver, {.qps = 2});
  link.warm_up();
  const auto is_rnr_nak = [](const Packet& packet) {
    return packet.kind() == PacketKind::nak && packet.aeth.is_rnr_nak();
  };
  const Measurement stalls = lags_more(link, 20us, [&](bool send) -> std::optional<Sample> {
    link.rest(ReceiverLink::quiet);
    Train first = send ? link.writes(1) : link.new_writes(1);
    if (send) first.verb = Verb::send;
    Train bystander = link.new_writes(0, 8);
    bystander.start = first.start + 2us;
    bystander.pace = std::max<Duration>(
        2us, 2 * link.top_rate().time_of(link.shape_of(bystander).wire_bytes(0)));
    const Seen last = link.play({first, bystander});
    const std::optional<Seen> ack = link.await_ack(0);
    std::optional<Seen> answer =
        send ? link.trace().await(Direction::received, is_rnr_nak, longest_answer)
             : link.await_ack(1);
    if (!ack) link.catch_up(0);
    if (!answer) link.catch_up(1);
    if (!answer && send && !receiver.network().in_place)
      throw Unmeasurable("a SEND with no receive buffer drew no RNR NAK",
                         Absence::unknown_behaviour);
    if (!ack || !answer) return {};
    Sample lag = lag_of(last, *ack);
    if (send) lag.evidence.insert(lag.evidence.begin(), evidence_of(*answer));
    return lag;
  });
  link.finish();
  return {{Trait::receiver_rnr_stalls_port, stalls}};
}

}  // namespace rocelab
