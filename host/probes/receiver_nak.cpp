#include "probes/experiments.hpp"
#include "probes/receiver_link.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

/// Leaves a gap, which `catch_up` must fill, because a receiver sends only one NAK for each.
Seen skip_a_psn(ReceiverLink& link) {
  Train past_gap = link.writes();
  past_gap.first_psn = link.next() + 1;
  return link.play({past_gap});
}

Measurement measure_nak_delay(ReceiverLink& link) {
  const auto trial = [&]() -> std::optional<Sample> {
    link.rest();
    const Seen past_gap = skip_a_psn(link);
    const std::optional<Seen> nak = link.trace().await(
        Direction::received,
        [&](const Packet& packet) { return packet.is_sequence_nak() && packet.psn == link.next(); },
        longest_answer);
    std::optional<Sample> sample;
    if (nak) sample = delay_between(past_gap, *nak, link.rig());
    link.catch_up();
    return sample;
  };
  return sample_answers([&] { return link.despite_loss(trial); }, link.rig().tolerance(), "NAK");
}

Measurement measure_cnp_on_loss(ReceiverLink& link) {
  const bool notifies = cnp_after_loss(link).has_value();
  std::vector<Evidence> evidence{evidence_of(link.trace().all(Direction::sent).front())};
  for (const Seen& answer : link.trace().all(Direction::received))
    evidence.push_back(evidence_of(answer));
  return Measurement::exactly(Flag{notifies}, evidence);
}

}  // namespace

std::optional<Seen> cnp_after_loss(ReceiverLink& link) {
  std::optional<Seen> cnp;
  for (int trial = 0; trial < 3 && !cnp; ++trial) {
    link.rest(2 * ReceiverLink::quiet);
    skip_a_psn(link);
    cnp = link.trace().await(Direction::received, &Packet::is_cnp, longest_answer);
    link.catch_up();
  }
  return cnp;
}

Fingerprint measure_naks(Rig& receiver) {
  ReceiverLink link(receiver, {});
  link.warm_up();
  Fingerprint measured{
      {Trait::receiver_nak_delay, attempt([&] { return measure_nak_delay(link); })},
      {Trait::receiver_cnp_on_loss, attempt([&] { return measure_cnp_on_loss(link); })}};
  link.finish();
  return measured;
}

}  // namespace rocelab
