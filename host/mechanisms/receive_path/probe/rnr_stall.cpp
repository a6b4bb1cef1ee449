#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {
namespace {

/// The QPs of a WRITE workload have no receive buffers, so a SEND to one always triggers an RNR
/// NAK.
class RnrTrials {
 public:
  explicit RnrTrials(ReceiverLink& link) : link_(link) {}

  /// Whether a WRITE that comes `lead` after a SEND on another QP is acknowledged later than one
  /// that comes after a WRITE.
  Measurement delays_bystander(Duration lead) {
    return is_slower_than_control(link_, [&](bool use_send) { return trial(use_send, lead); });
  }

  /// The shortest time so far from a SEND to its RNR NAK, without the cables' delay.
  Duration nak_delay() const { return nak_delay_; }

 private:
  static constexpr std::size_t bystander_qp = 0;
  static constexpr std::size_t starved_qp = 1;

  std::optional<Sample> trial(bool use_send, Duration lead) {
    const auto is_rnr_nak = [](const Packet& packet) {
      return packet.kind() == PacketKind::nak && packet.aeth.is_rnr_nak();
    };
    link_.idle(ReceiverLink::idle_time);
    Train first = use_send ? link_.writes(starved_qp) : link_.new_writes(starved_qp);
    if (use_send) first.verb = Verb::send;
    Train bystander = link_.new_writes(bystander_qp);
    bystander.start = first.start + lead;
    const TracedPacket request = link_.send({first, bystander});
    const std::optional<TracedPacket> ack = link_.await_ack(bystander_qp);
    const std::optional<TracedPacket> answer =
        use_send ? link_.trace().await(Direction::received, is_rnr_nak, answer_timeout)
                 : link_.await_ack(starved_qp);
    if (!ack) link_.recover_losses(bystander_qp);
    if (!answer) link_.recover_losses(starved_qp);
    if (!answer && use_send && link_.rig().capabilities().direct_cable)
      throw Unmeasurable("a SEND with no receive buffer got no RNR NAK",
                         Absence::unknown_behaviour);
    if (!ack || !answer) return {};
    Sample latency = ack_latency_of(request, *ack);
    if (!use_send) return latency;
    latency.evidence.insert(latency.evidence.begin(), evidence_of(*answer));
    nak_delay_ =
        std::min(nak_delay_, answer->first_bit - first.start - 2 * link_.rig().cable_delay());
    return latency;
  }

  ReceiverLink& link_;
  Duration nak_delay_ = answer_timeout;
};

}  // namespace

/// Checks whether an RNR NAK on one QP stalls the others. A stall may begin when the SEND arrives
/// or when its NAK leaves, so another QP's WRITE is timed just after each of those.
Fingerprint measure_rnr_stall(Rig& receiver) {
  if (receiver.capabilities().qps < 2) throw OutOfReach("the receiver has only one QP");
  ReceiverLink link(receiver, {.qps = 2});
  link.warm_up();
  RnrTrials trials(link);
  const Duration just_after = std::max<Duration>(500ns, 2 * link.shortest_gap());
  Measurement stalls = trials.delays_bystander(just_after);
  if (stalls.value == Value(Flag{false}))
    stalls = trials.delays_bystander(std::max(trials.nak_delay(), Duration()) + just_after);
  link.finish();
  return {{trait::receiver_rnr_stalls_port, stalls}};
}

}  // namespace rocelab
