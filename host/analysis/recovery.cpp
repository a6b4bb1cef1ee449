// The part of a Transfer that tells why a requester went back.

#include <utility>

#include "analysis/transfer.hpp"

namespace rocelab::analysis {
namespace {

using Deed = Trigger::Deed;

/// A resend that comes sooner than this was drawn by something, seen or not. Timeout codes below 7
/// would be shorter, and no host uses those.
constexpr Duration shortest_timeout = 500us;

Moment moment_of(const Passing* passing) { return passing != nullptr ? passing->moment : Moment(); }

}  // namespace

void Transfer::take_nak(const Packet& packet, const Moment& now) {
  const Position position = position_of(packet.psn);
  const Aeth& aeth = packet.aeth;
  const Passing* const named = requests_.find(packet.psn);
  if (timeout_) end_timeout(position, now);
  if (latecomer_ == position) latecomer_.reset();
  lowest_ = std::min(lowest_, position);
  last_nak_ = now;
  acknowledge(position, now);

  if (aeth.is_fatal() || aeth.is_rnr_nak()) {
    findings_.of(aeth.is_fatal() ? Kind::fatal_nak : Kind::rnr)
        .seen({moment_of(named), now}, packet.psn)
        .syndrome = aeth.syndrome;
    add_trigger({.deed = aeth.is_fatal() ? Deed::fatal_nak : Deed::rnr,
                 .packet = position,
                 .round = named != nullptr ? named->round : 1U,
                 .syndrome = aeth.syndrome,
                 .frame = now.frame});
    nak_ = {position, true, now};
    refused_ = position;
    return;
  }
  // Soft-RoCE follows an RNR NAK with a sequence NAK, though nothing was lost.
  if (!packet.is_sequence_nak() || refused_ == position || (nak_ && nak_->position == position))
    return;
  const Moment gap = moment_of(requests_.after(packet.psn));
  nak_ = {position, false, now, gap};
  responder_->delay(Trait::receiver_nak_delay, gap, now);
  lose(position, side_of(position), now, requests_, false);
  if (requests_.empty()) findings_.of(Kind::nak_recovery).seen({now}, packet.psn);
}

Side Transfer::side_of(Position position) const {
  if (requests_.empty() || position < 0) return Side::unknown;
  const Passing* const passing = requests_.find(psn_at(position));
  if (passing == nullptr)
    return holes_.shown(position) || position >= next_ ? Side::before : Side::unknown;
  const bool passed_over =
      position >= round_from_ && position < cursor_ && passing->moment.frame < round_.frame;
  return passing->corrupt || passing->late || passed_over ? Side::before : Side::after;
}

void Transfer::lose(Position position, Side side, const Moment& shown, const Passings& passings,
                    bool by_timeout) {
  const Psn psn = psn_at(position);
  const Passing* const lost = passings.find(psn);
  const Passing* const next = passings.after(psn);
  const bool passed = lost != nullptr && (side != Side::before || lost->corrupt);
  const Passing* const witness = passed ? lost : next;
  findings_.of(Kind::loss, side).seen({moment_of(witness), shown}, psn);
  const unsigned rounds = lost != nullptr ? lost->round : 0;
  add_trigger({.deed = lost != nullptr && lost->corrupt ? Deed::corrupt : Deed::drop,
               .packet = position,
               .round = passed ? rounds : std::max(rounds + 1, next != nullptr ? next->round : 1U),
               .payloads_before = witness != nullptr ? witness->payloads_before : 0,
               .by_timeout = by_timeout,
               .frame = witness != nullptr ? witness->moment.frame : shown.frame});
}

void Transfer::add_trigger(const Trigger& trigger) {
  constexpr std::size_t most = 64;
  if (trigger_count_++ < most) triggers_.push_back(trigger);
}

void Transfer::go_back(const Packet& packet, Position position, const Moment& now,
                       const Passings& responses) {
  const std::optional<Position> late = std::exchange(latecomer_, std::nullopt);
  const Moment hole = holes_.shown(position);
  const Moment sent = hole ? hole : moment_of(requests_.find(packet.psn));
  const Moment since = sent.frame > progress_.frame ? sent : progress_;
  const bool soon = now.time - since.time < shortest_timeout;

  if (late && position == *late + 1 && !hole && !nak_) {
    // The NAK that drew this is not in the capture.
    lose(*late, Side::before, now, requests_, false);
  } else if (nak_) {
    follow_nak(packet, position, now);
  } else if (needs_response(info(packet.opcode).verb)) {
    ask_again(position, now, responses);
  } else if (soon && hole) {
    absent_.reordered += late ? 1 : 0;
    latecomer_ = position;
    return;
  } else if (position < acked_ && answers_seen_) {
    findings_.of(Kind::spurious_resend).seen({progress_, now}, packet.psn);
    if (!soon)
      findings_.of(Kind::timeout_recovery).seen({sent, now}, packet.psn).delay.add(now.since(sent));
    add_trigger({.deed = Deed::drop_ack,
                 .packet = acked_ - 1,
                 .by_timeout = true,
                 .frame = progress_.frame});
  } else if (soon || (!answers_seen_ && now.time - last_.time < shortest_timeout)) {
    lose(position, side_of(position), now, requests_, false);
  } else {
    time_out(position, since, now);
  }
  round_from_ = position;
  round_end_ = next_;
  round_ = now;
}

void Transfer::follow_nak(const Packet& packet, Position position, const Moment& now) {
  constexpr Duration slowest_reaction = 2ms;
  const Nak nak = std::exchange(nak_, std::nullopt).value_or(Nak());
  const std::optional<Duration> delay = now.since(nak.moment);
  if (nak.rnr) {
    findings_.of(Kind::rnr).delay.add(delay);
    refused_.reset();
    return;
  }
  const bool reads = needs_response(info(packet.opcode).verb);
  const bool overshoots = position < nak.position && !reads;
  // The NAK never reached the requester.
  if (overshoots && now.time - nak.moment.time > slowest_reaction) {
    findings_.of(Kind::timeout_recovery).seen({nak.moment, now}, packet.psn).delay.add(delay);
    return;
  }
  Finding& recovery = findings_.of(Kind::nak_recovery);
  recovery.seen({nak.gap, nak.moment, now}, psn_at(nak.position)).delay.add(delay);
  recovery.nak_delay.add(nak.moment.since(nak.gap));
  requester_->delay(Trait::sender_nak_reaction, nak.moment, now);

  const bool from_start = info(packet.opcode).starts_message;
  if (overshoots && from_start) findings_.of(Kind::go_back_0).seen({nak.moment, now}, packet.psn);
  if (overshoots ? from_start : position == nak.position && !from_start)
    requester_->fact(Trait::sender_recovery, Choice{overshoots ? 1U : 0U}, nak.moment, now);
}

void Transfer::ask_again(Position position, const Moment& now, const Passings& responses) {
  const Psn psn = psn_at(position);
  const Moment hole = response_holes_.shown(position);
  const Moment gap = hole ? hole : moment_of(responses.after(psn));
  awaited_response_ = position;
  if (gap.frame > round_.frame) {
    const bool passed = moment_of(responses.find(psn)).frame > round_.frame;
    lose(position, passed ? Side::after : Side::before, now, responses, false);
    findings_.of(Kind::read_recovery).seen({gap, now}, psn).delay.add(now.since(gap));
    requester_->delay(Trait::sender_read_gap_reaction, gap, now);
  } else if (const Moment answer = moment_of(responses.find(psn)); answer.frame > round_.frame) {
    lose(position, Side::after, now, responses, true);
    findings_.of(Kind::timeout_recovery).seen({answer, now}, psn).delay.add(now.since(answer));
  } else if (now.time - last_.time < shortest_timeout) {
    lose(position, Side::unknown, now, responses, false);
  } else {
    time_out(position, last_, now);
  }
}

void Transfer::time_out(Position position, const Moment& since, const Moment& now) {
  if (timeout_ && (timeout_->from != position || timeout_->first_ack)) end_timeout({}, now);
  findings_.of(Kind::timeout_recovery)
      .seen({since, now}, psn_at(position))
      .delay.add(now.since(since));
  if (!timeout_) {
    timeout_ = {position, next_, !messages_.in_mid_message(), since, now, now};
    return;
  }
  const std::optional<Duration> first = timeout_->resent.since(timeout_->silent_since);
  const std::optional<Duration> second = now.since(timeout_->resent);
  if (++timeout_->rounds == 2 && first && second) {
    requester_->fact(Trait::sender_timeout_backoff, Share{ratio(*second, *first)}, timeout_->resent,
                     now);
  }
  timeout_->last_resent = now;
}

/// The ACK of a duplicate names the newest packet that the responder has. It is known by coming
/// before that packet's resend, or twice.
void Transfer::judge_timeout(Position acknowledged, const Moment& now) {
  if (!timeout_) return;
  Timeout& timeout = *timeout_;
  if (!timeout.first_ack) timeout.first_ack = now;
  if (timeout.is_answered_late()) {
    end_timeout(timeout.end, now);
  } else if (acknowledged >= timeout.end) {
    end_timeout({}, now);
  } else if (acknowledged >= cursor_ || timeout.last_ack == acknowledged) {
    if (timeout.last_ack == acknowledged)
      responder_->fact(Trait::receiver_acks_duplicates, Flag{true}, timeout.resent, now);
    end_timeout(acknowledged + 1, now);
  } else {
    timeout.last_ack = acknowledged;
  }
}

void Transfer::end_timeout(std::optional<Position> lacked, const Moment& now) {
  const Timeout timeout = std::exchange(timeout_, std::nullopt).value_or(Timeout());
  const Psn from = psn_at(timeout.from);
  const Span silence{timeout.silent_since.time, timeout.last_resent.time};
  if (!now && !timeout.first_ack && timeout.rounds > 1) {
    findings_.of(Kind::no_answer).seen({timeout.resent, timeout.last_resent}, from);
    add_trigger(
        {.deed = Deed::outage, .span = {silence.from, end_of_time}, .frame = timeout.resent.frame});
  } else if (lacked >= timeout.end && timeout.ends_message) {
    findings_.of(Kind::spurious_resend).seen({timeout.resent, now}, from);
    const Time answered = (timeout.first_ack ? timeout.first_ack : now).time;
    add_trigger({.deed = timeout.is_answered_late() ? Deed::hold_acks : Deed::drop_ack,
                 .packet = timeout.end - 1,
                 .by_timeout = true,
                 .span = {silence.from, answered},
                 .frame = timeout.resent.frame});
  } else {
    const Messages::Open* const message = messages_.holding(timeout.from);
    const Position lost = lacked.value_or(
        message != nullptr && !message->needs_response ? message->last : timeout.end - 1);
    const Passing* const passing = requests_.find(psn_at(lost));
    // It has been resent by now, or is about to be.
    const unsigned resends = lost < cursor_ ? timeout.rounds : timeout.rounds - 1;
    const bool passed = passing != nullptr && passing->round > resends;
    findings_.of(Kind::loss, !lacked  ? Side::unknown
                             : passed ? Side::after
                                      : Side::before)
        .seen({timeout.silent_since, timeout.resent, now}, psn_at(lost));
    const unsigned first_round = passed ? passing->round - resends : 1;
    for (unsigned round = 0; round < std::min(timeout.rounds, 8U); ++round) {
      add_trigger({.packet = lost,
                   .round = first_round + round,
                   .by_timeout = true,
                   .frame = timeout.resent.frame});
    }
  }
}

}  // namespace rocelab::analysis
