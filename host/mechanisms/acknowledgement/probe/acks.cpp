#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/receiver_link.hpp"
#include "probing/samples.hpp"

namespace rocelab {
namespace {

/// A lost frame looks like a packet that the receiver rejected, so a rejection is believed only
/// after this many trials.
constexpr int rejection_trials = 3;

/// Sends one packet at a time, so that no ACK is coalesced or waits behind another.
Measurement measure_ack_delay(ReceiverLink& link) {
  const auto trial = [&]() -> std::optional<Sample> {
    link.idle();
    const TracedPacket request = link.send({link.new_writes()});
    if (const std::optional<TracedPacket> ack = link.await_ack())
      return delay_between(request, *ack, link.rig());
    link.recover_losses();
    return {};
  };
  return sample_until_tight(
      [&]() -> std::vector<Sample> {
        const std::optional<Sample> sample = link.retry_on_loss(trial);
        if (!sample) link.give_up_on_loss();
        return {*sample};
      },
      link.rig().tolerance());
}

/// Sends a duplicate of the newest packet, and waits for an ACK. If none comes, the ACK of a new
/// packet shows that the receiver still works and chose to ignore the duplicate.
Measurement measure_duplicates(ReceiverLink& link) {
  std::vector<Evidence> evidence;
  for (int trial = 0; trial < rejection_trials; ++trial) {
    link.idle(ReceiverLink::idle_time);
    Train duplicate = link.writes();
    duplicate.first_psn = link.next_psn() - 1;
    evidence = {evidence_of(link.send({duplicate}))};
    if (const auto ack = link.trace().await(Direction::received, &Packet::is_ack, answer_timeout))
      return Measurement::exactly(Flag{true}, {evidence.front(), evidence_of(*ack)});
    link.recover_losses();
    evidence.push_back(evidence_of(link.trace().all(Direction::received).back()));
  }
  return Measurement::exactly(Flag{false}, evidence);
}

/// Sends a packet with a bad ICRC, followed by a valid one. A receiver that checks the ICRC drops
/// the first and NAKs the gap. One that does not check sends an ACK.
Measurement measure_icrc_check(ReceiverLink& link) {
  Port& port = link.rig().port(0);
  const auto trial = [&]() -> std::optional<Measurement> {
    link.idle(ReceiverLink::idle_time);
    const Psn corrupt_psn = link.next_psn();
    port.add_rule({.qp = link.qpn(0), .psn = corrupt_psn, .action = Action::corrupt});
    link.send({link.new_writes(0, 2)});
    Evidence stimulus = evidence_of(link.trace().all(Direction::sent).front());
    stimulus.packet = "corrupt " + stimulus.packet;
    const std::optional<TracedPacket> answer = link.trace().await(
        Direction::received,
        [&](const Packet& packet) {
          return packet.is_ack() || (packet.is_sequence_nak() && packet.psn == corrupt_psn);
        },
        answer_timeout);
    port.clear_rules();
    link.idle(ReceiverLink::idle_time);
    link.recover_losses();
    if (!answer) return {};
    return Measurement::exactly(Flag{!answer->packet.is_ack()}, {stimulus, evidence_of(*answer)});
  };
  for (int trials = 1;; ++trials) {
    const std::optional<Measurement> result = link.retry_on_loss(trial);
    if (!result) throw Unmeasurable("the packet after a corrupt one got neither an ACK nor a NAK");
    if (result->value == Value(Flag{false}) || trials == rejection_trials) return *result;
  }
}

/// Skips a PSN, and times the NAK from the packet that follows the gap.
Measurement measure_nak_delay(ReceiverLink& link) {
  const auto trial = [&]() -> std::optional<Sample> {
    link.idle();
    const TracedPacket past_gap = skip_a_psn(link);
    const std::optional<TracedPacket> nak = link.trace().await(
        Direction::received,
        [&](const Packet& packet) {
          return packet.is_sequence_nak() && packet.psn == link.next_psn();
        },
        answer_timeout);
    std::optional<Sample> sample;
    if (nak) sample = delay_between(past_gap, *nak, link.rig());
    link.recover_losses();
    return sample;
  };
  return sample_answers([&] { return link.retry_on_loss(trial); }, link.rig().tolerance(),
                        "the receiver sent a NAK for only some of the PSN gaps");
}

/// Skips a PSN without any ECN mark, and reports whether the receiver sends a CNP.
Measurement measure_cnp_on_loss(ReceiverLink& link) {
  const bool sent_cnp = cnp_after_loss(link).has_value();
  std::vector<Evidence> evidence{evidence_of(link.trace().all(Direction::sent).front())};
  for (const TracedPacket& answer : link.trace().all(Direction::received))
    evidence.push_back(evidence_of(answer));
  return Measurement::exactly(Flag{sent_cnp}, evidence);
}

Fingerprint measure_acks(Rig& receiver) {
  ReceiverLink link(receiver, {});
  link.warm_up();
  Fingerprint measured{
      {trait::receiver_ack_delay, attempt([&] { return measure_ack_delay(link); })},
      {trait::receiver_acks_duplicates, attempt([&] { return measure_duplicates(link); })},
      {trait::receiver_checks_icrc, attempt([&] { return measure_icrc_check(link); })}};
  link.finish();
  return measured;
}

Fingerprint measure_naks(Rig& receiver) {
  ReceiverLink link(receiver, {});
  link.warm_up();
  Fingerprint measured{
      {trait::receiver_nak_delay, attempt([&] { return measure_nak_delay(link); })},
      {trait::receiver_cnp_on_loss, attempt([&] { return measure_cnp_on_loss(link); })}};
  link.finish();
  return measured;
}

}  // namespace

std::vector<Experiment> acknowledgement_experiments() {
  return {
      {.traits = {trait::receiver_ack_delay, trait::receiver_acks_duplicates,
                  trait::receiver_checks_icrc},
       .perform = measure_acks,
       .traffic = "The tester sends single WRITEs, some of them duplicates or with a bad ICRC."},
      {.traits = {trait::receiver_nak_delay, trait::receiver_cnp_on_loss},
       .perform = measure_naks,
       .traffic = "The tester sends single WRITEs that skip a PSN."}};
}

}  // namespace rocelab
