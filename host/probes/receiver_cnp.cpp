#include "probes/experiments.hpp"
#include "probes/receiver_cnp_limit.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

/// Marks one packet after a long quiet, so that no limit on CNPs delays the answer. It asks for no
/// ACK, behind which the CNP might wait; the next packet's ACK shows that it arrived.
Measurement measure_cnp_delay(ReceiverLink& link, const std::function<void(const Seen&)>& on_cnp) {
  const auto trial = [&]() -> std::optional<Sample> {
    link.rest(ReceiverLink::quiet);
    Train unanswered = link.new_writes();
    unanswered.ack_last = false;
    const Seen marked = link.play({unanswered});
    std::optional<Sample> sample;
    if (const auto cnp = link.trace().await(Direction::received, &Packet::is_cnp, longest_answer)) {
      sample = delay_between(marked, *cnp, link.rig());
      on_cnp(*cnp);
    }
    link.catch_up();
    return sample;
  };
  return sample_answers([&] { return link.despite_loss(trial); }, link.rig().tolerance(), "CNP");
}

Measurement dscp_of(const std::optional<Seen>& cnp) {
  if (!cnp) return Measurement::failed("the receiver sent no CNP");
  return Measurement::exactly(Count{cnp->packet.traffic_class >> 2}, {evidence_of(*cnp)});
}

}  // namespace

Fingerprint measure_cnps(Rig& receiver) {
  using enum Trait;
  const bool two_addresses = receiver.network().addresses > 1;
  ReceiverLink link(receiver, {.qps = two_addresses ? 3U : 2U}, {0, 0, 1});
  link.warm_up();
  link.mark_all();
  std::optional<Seen> cnp;
  Fingerprint measured;
  const Measurement& delay = measured[receiver_cnp_delay] =
      measure_cnp_delay(link, [&](const Seen& seen) { cnp = seen; });
  Measurement& interval = measured[receiver_cnp_interval];
  if (delay.value == Value(Beyond{})) {
    interval = measured[receiver_cnp_scope] = Measurement::failed("no mark drew a CNP");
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

}  // namespace rocelab
