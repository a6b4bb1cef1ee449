#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {

/// Checks whether an RNR NAK on one QP stalls the others. The QPs of a WRITE workload have no
/// receive buffers, so a SEND to one always triggers an RNR NAK. WRITEs on a second QP follow at
/// once, and their ACK latency is compared with that after a WRITE instead of the SEND.
Fingerprint measure_rnr_stall(Rig& receiver) {
  ReceiverLink link(receiver, {.qps = 2});
  link.warm_up();
  const auto is_rnr_nak = [](const Packet& packet) {
    return packet.kind() == PacketKind::nak && packet.aeth.is_rnr_nak();
  };
  const Measurement stalls =
      is_slower_than_control(link, 20us, [&](bool use_send) -> std::optional<Sample> {
        link.idle(ReceiverLink::idle_time);
        Train first = use_send ? link.writes(/*qp=*/1) : link.new_writes(/*qp=*/1);
        if (use_send) first.verb = Verb::send;
        Train bystander = link.new_writes(0, 8);
        bystander.start = first.start + 2us;
        bystander.pace = std::max<Duration>(
            2us, 2 * link.max_send_rate().time_of(link.shape_of(bystander).wire_bytes(0)));
        const TracedPacket last = link.send({first, bystander});
        const std::optional<TracedPacket> ack = link.await_ack(/*qp=*/0);
        std::optional<TracedPacket> answer =
            use_send ? link.trace().await(Direction::received, is_rnr_nak, answer_timeout)
                     : link.await_ack(/*qp=*/1);
        if (!ack) link.recover_losses(/*qp=*/0);
        if (!answer) link.recover_losses(/*qp=*/1);
        if (!answer && use_send && receiver.capabilities().direct_cable)
          throw Unmeasurable("a SEND with no receive buffer got no RNR NAK",
                             Absence::unknown_behaviour);
        if (!ack || !answer) return {};
        Sample latency = ack_latency_of(last, *ack);
        if (use_send) latency.evidence.insert(latency.evidence.begin(), evidence_of(*answer));
        return latency;
      });
  link.finish();
  return {{trait::receiver_rnr_stalls_port, stalls}};
}

}  // namespace rocelab
