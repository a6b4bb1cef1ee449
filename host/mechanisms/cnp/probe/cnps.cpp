#include "mechanisms/cnp/probe/cnp_limit.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/samples.hpp"

namespace rocelab {
namespace {

/// Marks one packet after a long idle time, so that the CNP rate limiter cannot delay the response.
/// The packet requests no ACK, which the CNP might queue behind. The next packet's ACK shows that
/// it arrived.
Measurement measure_cnp_delay(ReceiverLink& link,
                              const std::function<void(const TracedPacket&)>& on_cnp) {
  const auto trial = [&]() -> std::optional<Sample> {
    link.idle(ReceiverLink::idle_time);
    Train no_ack = link.new_writes();
    no_ack.ack_last = false;
    const TracedPacket marked = link.send({no_ack});
    std::optional<Sample> sample;
    if (const auto cnp = link.trace().await(Direction::received, &Packet::is_cnp, answer_timeout)) {
      sample = delay_between(marked, *cnp, link.rig());
      on_cnp(*cnp);
    }
    link.recover_losses();
    return sample;
  };
  return sample_answers([&] { return link.retry_on_loss(trial); }, link.rig().tolerance(),
                        "the receiver sent a CNP for only some of the ECN-marked packets");
}

Measurement dscp_of(const std::optional<TracedPacket>& cnp) {
  if (!cnp) return Measurement::failed("the receiver sent no CNP");
  return Measurement::exactly(Count{cnp->packet.traffic_class >> 2}, {evidence_of(*cnp)});
}

/// Measures the receiver's CNPs. If ECN marks trigger none, the DSCP is read from a CNP for a loss.
Fingerprint measure_cnps(Rig& receiver) {
  using namespace trait;
  const bool two_addresses = receiver.capabilities().addresses > 1;
  // For `cnp_scope`, two QPs share the tester's first address, and a third has its second.
  ReceiverLink link(receiver, {.qps = two_addresses ? 3U : 2U}, {0, 0, 1});
  link.warm_up();
  link.mark_all();
  std::optional<TracedPacket> cnp;
  Fingerprint measured;
  const Measurement& delay = measured[receiver_cnp_delay] =
      measure_cnp_delay(link, [&](const TracedPacket& packet) { cnp = packet; });
  Measurement& interval = measured[receiver_cnp_interval];
  if (delay.value == Value(Beyond{})) {
    interval = measured[receiver_cnp_scope] = Measurement::failed("no ECN-marked packet got a CNP");
    receiver.port(0).clear_rules();
    cnp = cnp_after_loss(link);
  } else {
    interval = attempt([&] { return measure_cnp_interval(link); });
    measured[receiver_cnp_scope] = attempt([&] { return measure_cnp_scope(link, interval); });
  }
  measured[receiver_cnp_dscp] = dscp_of(cnp);
  link.finish();
  return measured;
}

}  // namespace

std::vector<Experiment> cnp_experiments() {
  return {{.traits = {trait::receiver_cnp_delay, trait::receiver_cnp_interval,
                      trait::receiver_cnp_scope, trait::receiver_cnp_dscp},
           .perform = measure_cnps,
           .traffic = "The tester sends short bursts of small WRITEs with ECN marks."}};
}

}  // namespace rocelab
