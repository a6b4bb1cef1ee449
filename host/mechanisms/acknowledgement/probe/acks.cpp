#include "mechanisms/acknowledgement/probe/ack_coalescing.hpp"
#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/lone_response.hpp"
#include "probing/psn_gaps.hpp"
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

/// Sends a packet with a bad ICRC, followed by a valid one. A receiver that does not check the ICRC
/// acknowledges them. One that does sees a gap, to which it answers with a NAK or with silence.
Measurement measure_icrc_check(ReceiverLink& link) {
  Port& port = link.rig().port(0);
  std::vector<Evidence> evidence;
  for (int trial = 0; trial < rejection_trials; ++trial) {
    link.idle(ReceiverLink::idle_time);
    const Psn corrupt_psn = link.next_psn();
    port.add_rule({.qp = link.qpn(0), .psn = corrupt_psn, .action = Action::corrupt});
    link.send({link.new_writes(0, 2)});
    evidence = {evidence_of(link.trace().all(Direction::sent).front())};
    evidence.front().packet.insert(0, "corrupt ");
    const std::optional<TracedPacket> answer = link.trace().await(
        Direction::received,
        [&](const Packet& packet) {
          return (packet.is_ack() || packet.is_sequence_nak()) &&
                 packet.psn.distance_from(corrupt_psn) >= 0;
        },
        answer_timeout);
    if (answer) evidence.push_back(evidence_of(*answer));
    const bool was_accepted = link.first_unacknowledged() != corrupt_psn;
    port.clear_rules();
    link.idle(ReceiverLink::idle_time);
    link.recover_losses();
    if (was_accepted) return Measurement::exactly(Flag{false}, evidence);
  }
  return Measurement::exactly(Flag{true}, evidence);
}

/// Skips a PSN, and times the NAK from the packet that follows the gap.
Measurement measure_nak_delay(ReceiverLink& link) {
  const auto trial = [&]() -> std::optional<Sample> {
    const GapTrial gap = open_gap(link, /*packets=*/1);
    std::optional<Sample> sample;
    if (gap.nak) sample = delay_between(gap.first_past_gap, *gap.nak, link.rig());
    link.recover_losses();
    return sample;
  };
  Measurement delay =
      sample_answers([&] { return link.retry_on_loss(trial); }, link.rig().tolerance(),
                     "the receiver sent a NAK for only some of the PSN gaps");
  if (delay.value == Value(Beyond{}) && count_kept(link, /*packets=*/1).packets > 0) {
    throw Unmeasurable("the receiver keeps the first packet past a gap, and sends no NAK for it",
                       Absence::hidden);
  }
  return delay;
}

/// Leaves a gap open while packets keep coming, and counts the NAKs. Most receivers send one, and
/// some repeat it on a timer.
ResponseCurve naks_for_open_gap(ReceiverLink& link) {
  constexpr std::uint32_t packets = 250;
  link.idle(ReceiverLink::idle_time);
  link.skip_psn();
  Train train = link.new_writes(0, packets);
  train.pace = std::max<Duration>(40us, link.light_load_gap());
  link.send({train});
  link.wait(ReceiverLink::idle_time);
  const auto naks = static_cast<double>(
      link.trace().matching(Direction::received, &Packet::is_sequence_nak).size());
  link.recover_losses();
  return lone_response("a gap that stays open for 10 ms", "naks", naks - 0.4, naks + 0.4);
}

/// Draws a NAK without any ECN mark, and reports whether the receiver sends a CNP.
Measurement measure_cnp_on_loss(ReceiverLink& link) {
  const LossAnswers answers = answers_to_loss(link);
  if (!answers.cnp && !answers.saw_nak)
    throw Unmeasurable("no gap drew a NAK that a CNP could go with", Absence::hidden);
  return Measurement::exactly(Flag{answers.cnp.has_value()}, answers.evidence);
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
  const Capabilities& bench = receiver.capabilities();
  if (Measurement& delay = measured[trait::receiver_nak_delay];
      delay.value && delay.value != Value(Beyond{}) && bench.direct_cable &&
      bench.precise_timestamps)
    delay.responses = {naks_for_open_gap(link)};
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
       .traffic = "The tester sends small WRITEs that skip a PSN."},
      {.traits = {trait::receiver_ack_coalescing},
       .perform = measure_ack_coalescing,
       .traffic = "The tester sends bursts of 320 small WRITEs that each request an ACK."}};
}

}  // namespace rocelab
