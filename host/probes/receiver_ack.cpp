#include "probes/experiments.hpp"
#include "probes/receiver_link.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

/// A lost frame looks like a refusal, so one is believed only after this many.
constexpr int refusals = 3;

/// Sends one packet at a time, so that no ACK is coalesced or waits behind another.
Measurement measure_ack_delay(ReceiverLink& link) {
  const auto trial = [&]() -> std::optional<Sample> {
    link.rest();
    const Seen request = link.play({link.new_writes()});
    if (const std::optional<Seen> ack = link.await_ack())
      return delay_between(request, *ack, link.rig());
    link.catch_up();
    return {};
  };
  return sample_until_tight(
      [&]() -> std::vector<Sample> {
        const std::optional<Sample> sample = link.despite_loss(trial);
        if (!sample) link.give_up_on_loss();
        return {*sample};
      },
      link.rig().tolerance());
}

/// Sends the newest packet again. The ACK of a new one then shows that silence was a choice.
Measurement measure_duplicates(ReceiverLink& link) {
  std::vector<Evidence> evidence;
  for (int trial = 0; trial < refusals; ++trial) {
    link.rest(ReceiverLink::quiet);
    Train again = link.writes();
    again.first_psn = link.next() - 1;
    evidence = {evidence_of(link.play({again}))};
    if (const auto ack = link.trace().await(Direction::received, &Packet::is_ack, longest_answer))
      return Measurement::exactly(Flag{true}, {evidence.front(), evidence_of(*ack)});
    link.catch_up();
    evidence.push_back(evidence_of(link.trace().all(Direction::received).back()));
  }
  return Measurement::exactly(Flag{false}, evidence);
}

/// Sends a packet with a bad ICRC, and a sound one behind it. That draws a NAK for the first if the
/// first was dropped, and an ACK if it was taken.
Measurement measure_icrc_check(ReceiverLink& link) {
  Port& port = link.rig().port(0);
  const auto trial = [&]() -> std::optional<Measurement> {
    link.rest(ReceiverLink::quiet);
    const Psn bad = link.next();
    port.add_rule({.qp = link.number(0), .psn = bad, .action = Action::corrupt});
    link.play({link.new_writes(0, 2)});
    Evidence stimulus = evidence_of(link.trace().all(Direction::sent).front());
    stimulus.packet = "corrupt " + stimulus.packet;
    const std::optional<Seen> answer = link.trace().await(
        Direction::received,
        [&](const Packet& packet) {
          return packet.is_ack() || (packet.is_sequence_nak() && packet.psn == bad);
        },
        longest_answer);
    port.clear_rules();
    link.rest(ReceiverLink::quiet);
    link.catch_up();
    if (!answer) return {};
    return Measurement::exactly(Flag{!answer->packet.is_ack()}, {stimulus, evidence_of(*answer)});
  };
  for (int refused = 1;; ++refused) {
    const std::optional<Measurement> checks = link.despite_loss(trial);
    if (!checks) throw Unmeasurable("a packet behind a corrupt one drew neither an ACK nor a NAK");
    if (checks->value == Value(Flag{false}) || refused == refusals) return *checks;
  }
}

}  // namespace

Fingerprint measure_acks(Rig& receiver) {
  ReceiverLink link(receiver, {});
  link.warm_up();
  Fingerprint measured{
      {Trait::receiver_ack_delay, attempt([&] { return measure_ack_delay(link); })},
      {Trait::receiver_acks_duplicates, attempt([&] { return measure_duplicates(link); })},
      {Trait::receiver_checks_icrc, attempt([&] { return measure_icrc_check(link); })}};
  link.finish();
  return measured;
}

}  // namespace rocelab
