// The part of Transfer that works out why a requester retransmitted, and what was lost.

#include <utility>

#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "workflows/analysis/transfer.hpp"

namespace rocelab::analysis {
namespace {

/// A retransmission sooner than this is not due to a timeout, even if its cause is not in the
/// capture. Only timeout codes below 7 are shorter, and hosts do not use them.
constexpr Duration min_ack_timeout = 500us;

FrameTime time_of(const Transmission* tx) { return tx != nullptr ? tx->when : FrameTime(); }

}  // namespace

void Transfer::take_nak(const Packet& packet, const FrameTime& now) {
  const Position position = position_of(packet.psn);
  const Aeth& aeth = packet.aeth;
  const Transmission* const request = requests_.find(packet.psn);
  if (timeout_) end_timeout(position, now);
  if (late_packet_ == position) late_packet_.reset();
  lowest_ = std::min(lowest_, position);
  last_nak_ = now;
  acknowledge(position, now);

  if (aeth.is_fatal() || aeth.is_rnr_nak()) {
    const FindingKind refusal = aeth.is_fatal() ? FindingKind::fatal_nak : FindingKind::rnr;
    findings_.of(refusal).note({time_of(request), now}, packet.psn).syndrome = aeth.syndrome;
    add_impairment({.kind = aeth.is_fatal() ? Fault::fatal_nak : Fault::rnr,
                    .packet = position,
                    .round = request != nullptr ? request->round : 1U,
                    .syndrome = aeth.syndrome,
                    .frame = now.frame});
    nak_ = {position, refusal, now};
    rnr_position_ = position;
    return;
  }
  // Soft-RoCE follows an RNR NAK with a sequence NAK, though nothing was lost.
  if (!packet.is_sequence_nak() || rnr_position_ == position ||
      (nak_ && nak_->position == position))
    return;
  const FrameTime gap = time_of(requests_.after(packet.psn));
  nak_ = {position, std::nullopt, now, gap};
  responder_->note_delay(trait::receiver_nak_delay, gap, now);
  note_loss(position, side_of(position), now, requests_, false);
  if (requests_.empty()) findings_.of(FindingKind::nak_recovery).note({now}, packet.psn);
}

/// A packet that passed the capture point intact and in order was lost after it. A packet that was
/// missing, corrupt or late there was lost before it.
LossSide Transfer::side_of(Position position) const {
  if (requests_.empty() || position < 0) return LossSide::unknown;
  const Transmission* const tx = requests_.find(psn_at(position));
  if (tx == nullptr)
    return request_gaps_.revealed_by(position) || position >= sent_end_ ? LossSide::before
                                                                        : LossSide::unknown;
  const bool skipped_in_this_round =
      position >= round_from_ && position < cursor_ && tx->when.frame < round_start_.frame;
  return tx->corrupt || tx->late || skipped_in_this_round ? LossSide::before : LossSide::after;
}

/// Records a loss as a finding and as an impairment. `revealed_by` is the frame that showed it.
void Transfer::note_loss(Position position, LossSide side, const FrameTime& revealed_by,
                         const PacketHistory& history, bool by_timeout) {
  const Psn psn = psn_at(position);
  const Transmission* const lost = history.find(psn);
  const Transmission* const next = history.after(psn);
  const bool was_captured = lost != nullptr && (side != LossSide::before || lost->corrupt);
  const Transmission* const evidence = was_captured ? lost : next;
  findings_.of(FindingKind::loss, side).note({time_of(evidence), revealed_by}, psn);
  // A transmission that was lost before the capture point is the one after the last that was
  // captured. Its round is also no lower than that of the packet that followed it.
  const unsigned rounds = lost != nullptr ? lost->round : 0;
  add_impairment(
      {.kind = lost != nullptr && lost->corrupt ? Fault::corrupt : Fault::drop,
       .packet = position,
       .round = was_captured ? rounds : std::max(rounds + 1, next != nullptr ? next->round : 1U),
       .payloads_before = evidence != nullptr ? evidence->payloads_before : 0,
       .by_timeout = by_timeout,
       .frame = evidence != nullptr ? evidence->when.frame : revealed_by.frame});
}

void Transfer::add_impairment(const Impairment& impairment) {
  constexpr std::size_t max_impairments = 64;
  if (impairment_count_++ < max_impairments) impairments_.push_back(impairment);
}

/// Called when the requester's PSN steps back. The causes are tried in order: a NAK that the
/// capture missed, a NAK that it has, a repeated READ or atomic, mere reordering, a lost ACK, a
/// loss whose NAK is not visible, and finally a timeout.
void Transfer::classify_retransmission(const Packet& packet, Position position,
                                       const FrameTime& now, const PacketHistory& responses) {
  const std::optional<Position> late_position = std::exchange(late_packet_, std::nullopt);
  const FrameTime revealed_by = request_gaps_.revealed_by(position);
  // When this PSN was last sent. If the capture lacks it, the frame after the gap stands in.
  const FrameTime sent = revealed_by ? revealed_by : time_of(requests_.find(packet.psn));
  const FrameTime timer_start = sent.frame > last_progress_.frame ? sent : last_progress_;
  const bool before_timeout = now.time - timer_start.time < min_ack_timeout;

  if (late_position && position == *late_position + 1 && !revealed_by && !nak_) {
    // A second old packet in sequence shows that the late one began a retransmission, whose NAK is
    // not in the capture.
    note_loss(*late_position, LossSide::before, now, requests_, false);
  } else if (nak_) {
    note_nak_recovery(packet, position, now);
  } else if (needs_response(info(packet.opcode).verb)) {
    classify_read_retry(position, now, responses);
  } else if (before_timeout && revealed_by) {
    anomalies_.reordered += late_position ? 1 : 0;
    late_packet_ = position;
    return;
  } else if (position < acked_end_ && answers_seen_) {
    findings_.of(FindingKind::spurious_resend).note({last_progress_, now}, packet.psn);
    if (!before_timeout)
      findings_.of(FindingKind::timeout_recovery)
          .note({sent, now}, packet.psn)
          .delay.add(now.since(sent));
    add_impairment({.kind = Fault::drop_ack,
                    .packet = acked_end_ - 1,
                    .by_timeout = true,
                    .frame = last_progress_.frame});
  } else if (before_timeout || (!answers_seen_ && now.time - last_frame_.time < min_ack_timeout)) {
    note_loss(position, side_of(position), now, requests_, false);
  } else {
    note_timeout(position, timer_start, now);
  }
  round_from_ = position;
  round_end_ = sent_end_;
  round_start_ = now;
}

/// Takes the first retransmission after a NAK. If it restarts the message at a PSN before the
/// NAK's, the requester uses go-back-0 rather than go-back-N.
void Transfer::note_nak_recovery(const Packet& packet, Position position, const FrameTime& now) {
  constexpr Duration max_nak_reaction = 2ms;
  const Nak nak = std::exchange(nak_, std::nullopt).value_or(Nak());
  const std::optional<Duration> delay = now.since(nak.when);
  if (nak.refusal) {
    if (nak.refusal == FindingKind::rnr) findings_.of(FindingKind::rnr).delay.add(delay);
    rnr_position_.reset();
    return;
  }
  const bool is_read_or_atomic = needs_response(info(packet.opcode).verb);
  const bool is_before_nak = position < nak.position && !is_read_or_atomic;
  // The requester went back to before the NAK's PSN, and took too long to be reacting to the NAK.
  // So the NAK was lost, and the requester timed out.
  if (is_before_nak && now.time - nak.when.time > max_nak_reaction) {
    findings_.of(FindingKind::timeout_recovery).note({nak.when, now}, packet.psn).delay.add(delay);
    return;
  }
  Finding& recovery = findings_.of(FindingKind::nak_recovery);
  recovery.note({nak.gap, nak.when, now}, psn_at(nak.position)).delay.add(delay);
  recovery.nak_delay.add(nak.when.since(nak.gap));
  requester_->note_delay(trait::sender_nak_reaction, nak.when, now);

  const bool restarts_message = info(packet.opcode).starts_message;
  if (is_before_nak && restarts_message)
    findings_.of(FindingKind::go_back_0).note({nak.when, now}, packet.psn);
  // Resuming at the NAK's PSN proves go-back-N only in mid-message. At the start of a message,
  // go-back-0 would do the same.
  if (is_before_nak ? restarts_message : position == nak.position && !restarts_message)
    requester_->note_value(
        trait::sender_recovery,
        choice_named(trait::sender_recovery, is_before_nak ? "go-back-0" : "go-back-n"), nak.when,
        now);
}

/// Classifies a repeated READ or atomic request. Responses are never NAKed, so the requester has
/// either noticed a gap in them or timed out.
void Transfer::classify_read_retry(Position position, const FrameTime& now,
                                   const PacketHistory& responses) {
  const Psn psn = psn_at(position);
  const FrameTime revealed_by = response_gaps_.revealed_by(position);
  // The response that followed the missing one, and so showed the requester the gap.
  const FrameTime gap = revealed_by ? revealed_by : time_of(responses.after(psn));
  awaited_response_ = position;
  const FrameTime response = time_of(responses.find(psn));
  const bool was_captured = response.frame > round_start_.frame;
  if (gap.frame > round_start_.frame) {
    note_loss(position, was_captured ? LossSide::after : LossSide::before, now, responses, false);
    findings_.of(FindingKind::read_recovery).note({gap, now}, psn).delay.add(now.since(gap));
    requester_->note_delay(trait::sender_read_gap_reaction, gap, now);
  } else if (was_captured) {
    note_loss(position, LossSide::after, now, responses, true);
    findings_.of(FindingKind::timeout_recovery)
        .note({response, now}, psn)
        .delay.add(now.since(response));
  } else if (now.time - last_frame_.time < min_ack_timeout) {
    note_loss(position, LossSide::unknown, now, responses, false);
  } else {
    note_timeout(position, last_frame_, now);
  }
}

void Transfer::note_timeout(Position position, const FrameTime& timer_start, const FrameTime& now) {
  if (timeout_ && (timeout_->from != position || timeout_->first_ack)) end_timeout({}, now);
  const Psn psn = psn_at(position);
  findings_.of(FindingKind::timeout_recovery)
      .note({timer_start, now}, psn)
      .delay.add(now.since(timer_start));
  if (!timeout_) {
    timeout_ = {position, sent_end_, !messages_.in_mid_message(), timer_start, now, now};
    return;
  }
  const std::optional<Duration> first_wait = timeout_->first_resent.since(timeout_->silent_since);
  const std::optional<Duration> second_wait = now.since(timeout_->first_resent);
  if (++timeout_->rounds == 2 && first_wait && second_wait) {
    requester_->note_value(trait::sender_timeout_backoff, Share{ratio(*second_wait, *first_wait)},
                           timeout_->first_resent, now);
  }
  timeout_->last_resent = now;
}

/// Uses an ACK that follows a timeout to find what the responder was missing. A responder answers a
/// duplicate request with an ACK of the newest packet that it has, so the next PSN is the missing
/// one. Such an ACK is recognised in two ways: its PSN has not been retransmitted yet, or it
/// repeats the previous ACK.
void Transfer::take_ack_in_timeout(Position acknowledged, const FrameTime& now) {
  if (!timeout_) return;
  Timeout& timeout = *timeout_;
  if (!timeout.first_ack) timeout.first_ack = now;
  if (timeout.is_answered_late()) {
    end_timeout(timeout.end, now);
  } else if (acknowledged >= timeout.end) {
    end_timeout({}, now);
  } else if (acknowledged >= cursor_ || timeout.last_ack == acknowledged) {
    if (timeout.last_ack == acknowledged)
      responder_->note_value(trait::receiver_acks_duplicates, Flag{true}, timeout.first_resent,
                             now);
    end_timeout(acknowledged + 1, now);
  } else {
    timeout.last_ack = acknowledged;
  }
}

/// Decides what caused the timeout: an outage if no answer ever came, a lost or late ACK if the
/// responder had everything, and otherwise a lost request. `now` is empty at the end of the
/// capture.
void Transfer::end_timeout(std::optional<Position> first_missing, const FrameTime& now) {
  const Timeout timeout = std::exchange(timeout_, std::nullopt).value_or(Timeout());
  const Psn from = psn_at(timeout.from);
  const Span silence{timeout.silent_since.time, timeout.last_resent.time};
  if (!now && !timeout.first_ack && timeout.rounds > 1) {
    findings_.of(FindingKind::no_answer).note({timeout.first_resent, timeout.last_resent}, from);
    add_impairment({.kind = Fault::outage,
                    .span = {silence.from, end_of_time},
                    .frame = timeout.first_resent.frame});
  } else if (first_missing >= timeout.end && timeout.ends_message) {
    findings_.of(FindingKind::spurious_resend).note({timeout.first_resent, now}, from);
    const Time answer_time = (timeout.first_ack ? timeout.first_ack : now).time;
    add_impairment({.kind = timeout.is_answered_late() ? Fault::hold_acks : Fault::drop_ack,
                    .packet = timeout.end - 1,
                    .by_timeout = true,
                    .span = {silence.from, answer_time},
                    .frame = timeout.first_resent.frame});
  } else {
    const MessageTracker::Outstanding* const message = messages_.holding(timeout.from);
    // If no ACK showed which packet was lost, assume a tail loss: the last packet of the oldest
    // outstanding SEND or WRITE, or else the last outstanding PSN.
    const Position lost = first_missing.value_or(
        message != nullptr && !message->needs_response ? message->last : timeout.end - 1);
    const Transmission* const tx = requests_.find(psn_at(lost));
    // Subtract the retransmissions so far, to see whether the original passed the capture point.
    const unsigned resends = lost < cursor_ ? timeout.rounds : timeout.rounds - 1;
    const bool was_captured = tx != nullptr && tx->round > resends;
    findings_
        .of(FindingKind::loss, !first_missing ? LossSide::unknown
                               : was_captured ? LossSide::after
                                              : LossSide::before)
        .note({timeout.silent_since, timeout.first_resent, now}, psn_at(lost));
    const unsigned first_round = was_captured ? tx->round - resends : 1;
    for (unsigned round = 0; round < std::min(timeout.rounds, 8U); ++round) {
      add_impairment({.packet = lost,
                      .round = first_round + round,
                      .by_timeout = true,
                      .frame = timeout.first_resent.frame});
    }
  }
}

}  // namespace rocelab::analysis
