// The part of Transfer that works out why a requester retransmitted, and what was lost.

#include <utility>

#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "workflows/analysis/transfer.hpp"

namespace rocelab::analysis {

void Transfer::take_nak(const Packet& packet, const FrameTime& now) {
  const Position position = position_of(packet.psn);
  const Aeth& aeth = packet.aeth;
  const Transmission* const request = requests_.find(packet.psn);
  if (timeout_) end_timeout(position, now);
  if (late_run_ && !late_run_->was_asked_for) end_late_run();
  lowest_ = std::min(lowest_, position);
  last_nak_ = now;
  acknowledge(position, now, true);

  if (aeth.is_fatal() || aeth.is_rnr_nak()) {
    const FindingKind refusal = aeth.is_fatal() ? FindingKind::fatal_nak : FindingKind::rnr;
    findings_.of(refusal).note({time_of(request), now}, packet.psn).syndrome = aeth.syndrome;
    add_impairment({.kind = aeth.is_fatal() ? Fault::fatal_nak : Fault::rnr,
                    .packet = position,
                    .round = request != nullptr ? request->round : 1U,
                    .syndrome = aeth.syndrome,
                    .frame = now.frame});
    refusal_ = {position, refusal, now};
    return;
  }
  // Soft-RoCE follows an RNR NAK with a sequence NAK, though nothing was lost.
  if (!packet.is_sequence_nak() || (refusal_ && refusal_->position == position)) return;
  const SuspectedLoss* const earlier = suspects_.find(position, false);
  if (earlier != nullptr && !earlier->first_resend()) return;

  // After an earlier NAK, it is unclear which transmission of the next packet showed the gap.
  const Transmission* const next = requests_.after(packet.psn);
  const FrameTime gap = time_of(next);
  if (earlier == nullptr && next != nullptr && next->round == 1 && !next->has_estimated_time)
    responder_->note_delay(trait::receiver_nak_delay, gap, now);
  if (requests_.empty()) {
    // Without the requests there is nothing more to learn, and no later frame is waited for.
    if (std::exchange(round_from_, position) == position && round_end_ == sent_end_) return;
    round_end_ = sent_end_;
    note_loss(describe_loss(position, LossSide::unknown, now, requests_));
    findings_.of(FindingKind::nak_recovery).note({now}, packet.psn);
    return;
  }
  suspects_.add({.position = position,
                 .loss = describe_loss(position, side_of(position), now, requests_),
                 .gap = gap,
                 .asked = now,
                 .sent_end = sent_end_,
                 .repeats_nak = earlier != nullptr,
                 .was_missing = request == nullptr,
                 .came_late = request != nullptr && request->late && earlier == nullptr &&
                              !request->corrupt && !request->has_estimated_time,
                 // The NAK may itself have been overtaken by a later ACK.
                 .delivered = position < acked_end_ ? last_progress_ : FrameTime()});
  decide_suspects(now);
}

/// A packet that passed the capture point intact was lost after it. A packet that was missing or
/// corrupt there was lost before it.
LossSide Transfer::side_of(Position position) const {
  if (requests_.empty() || position < 0) return LossSide::unknown;
  const Transmission* const tx = requests_.find(psn_at(position));
  if (tx == nullptr) {
    // The packet before this one was delivered. If it is missing too, the capture has a hole here.
    const bool is_missing = request_gaps_.revealed_by(position) || position >= sent_end_;
    return is_missing && !request_gaps_.revealed_by(position - 1) ? LossSide::before
                                                                  : LossSide::unknown;
  }
  const bool skipped_in_this_round = position >= round_from_ && position < cursor_ &&
                                     cursor_ <= round_end_ && tx->when.precedes(round_start_) &&
                                     round_start_.precedes(time_of(requests_.after(tx->psn)));
  return tx->corrupt || skipped_in_this_round ? LossSide::before : LossSide::after;
}

/// `revealed_by` is the frame that showed the loss.
LossReport Transfer::describe_loss(Position position, LossSide side, const FrameTime& revealed_by,
                                   const PacketHistory& history) const {
  const Psn psn = psn_at(position);
  const Transmission* const lost = history.find(psn);
  const Transmission* const next = history.after(psn);
  const bool was_captured = lost != nullptr && (side != LossSide::before || lost->corrupt);
  const Transmission* const evidence = was_captured ? lost : next;
  const std::optional<HopIndex> hop = was_captured ? lost->vanished_in : std::nullopt;
  // A transmission that was lost before the capture point is the one after the last that was
  // captured. Its round is also no lower than that of the packet that followed it.
  const unsigned rounds = lost != nullptr && !lost->late ? lost->round : 0;
  return {psn,
          &history != &requests_ && side != LossSide::unknown,
          hop ? LossSide::after : side,
          hop,
          time_of(evidence),
          revealed_by,
          {.kind = lost != nullptr && lost->corrupt ? Fault::corrupt : Fault::drop,
           .packet = position,
           .round = was_captured ? lost->round
                                 : std::max(rounds + 1, next != nullptr ? next->round : 1U),
           .payloads_before = evidence != nullptr ? evidence->payloads_before : 0,
           .frame = evidence != nullptr ? evidence->when.frame : revealed_by.frame}};
}

void Transfer::note_loss(const LossReport& loss) {
  Finding& finding = findings_.of(FindingKind::loss, loss.side, loss.hop);
  finding.of_responses = loss.is_response && (finding.of_responses || finding.count == 0);
  finding.note({loss.evidence, loss.revealed_by}, loss.psn);
  add_impairment(loss.impairment);
}

void Transfer::add_impairment(const Impairment& impairment) {
  constexpr std::size_t max_impairments = 64;
  if (impairment_count_++ < max_impairments) impairments_.push_back(impairment);
}

/// Called when the requester's PSN steps back. The causes are tried in order: a NAK, reordering
/// among the retransmissions, a repeated READ or atomic, a lost ACK, and finally a timeout or a NAK
/// that the capture lacks. `revealed_by` is set if the capture lacked the packet until now.
bool Transfer::classify_retransmission(const ResendStart& start, const FrameTime& revealed_by,
                                       const PacketHistory& responses) {
  const auto& [position, now, starts_message, is_read_or_atomic] = start;
  const Transmission* const earlier = requests_.find(psn_at(position));
  // `start` may be a packet that filled a gap, and has been stored since.
  const bool filled_gap = earlier != nullptr && earlier->when.order == now.order;
  // When this PSN was last sent. If the capture lacks it, the frame after the gap stands in.
  const FrameTime sent = revealed_by ? revealed_by : time_of(earlier);
  const FrameTime timer_start = last_progress_.precedes(sent) ? sent : last_progress_;
  const Duration silence = now.time - last_frame_.time;
  const bool timed_out = now.time - timer_start.time >= certain_ack_timeout &&
                         (answers_seen_ || silence >= certain_ack_timeout);
  Position first = position;

  if (refusal_) {
    note_refusal_recovery(now);
  } else if (SuspectedLoss* const nak = suspects_.nak_awaiting(position, now)) {
    nak->resent = start;
    nak->came_late = nak->came_late || nak->filled;
    first = std::min(position, nak->position);
  } else if (!timed_out && !filled_gap && is_overtaken_resend(position, now)) {
    return false;
  } else if (is_read_or_atomic && !filled_gap) {
    classify_read_retry(position, now, responses);
  } else if (filled_gap) {
    totals_.out_of_sequence += answers_seen_ ? 1 : 0;
    // A READ that is resumed in its middle also has a PSN that no earlier request had.
    note_loss(describe_loss(position, is_read_or_atomic ? LossSide::unknown : LossSide::before, now,
                            requests_));
  } else if (position < acked_end_ && answers_seen_) {
    note_spurious_resend(position, sent, timed_out || silence >= min_ack_timeout, now);
  } else {
    note_timeout(position, timer_start, now,
                 timed_out
                     ? std::nullopt
                     : std::optional(describe_loss(position, side_of(position), now, requests_)));
  }
  round_from_ = first;
  round_end_ = sent_end_;
  round_start_ = now;
  return true;
}

/// Whether a step back is only a retransmission that later ones have overtaken.
bool Transfer::is_overtaken_resend(Position position, const FrameTime& now) const {
  // A timer would not fire so soon after a NAK.
  const Duration max_silence = suspects_.empty() ? min_ack_timeout : 50us;
  if (!round_start_ || now.time - round_start_.time >= max_reordering_delay ||
      now.time - last_frame_.time >= max_silence)
    return false;
  const bool was_skipped =
      position >= round_from_ && time_of(requests_.find(psn_at(position))).precedes(round_start_);
  // Where the path is known to reorder, two rounds may also be mixed with each other.
  return !messages_.has_reads() &&
         (was_skipped || reordering_.packets > 1 || suspects_.has_late_packet());
}

void Transfer::note_refusal_recovery(const FrameTime& now) {
  const Refusal refusal = std::exchange(refusal_, std::nullopt).value_or(Refusal());
  if (refusal.kind == FindingKind::rnr)
    findings_.of(FindingKind::rnr).delay.add(now.since(refusal.when));
}

/// Takes the first retransmission after a NAK. If it restarts the message at a PSN before the
/// NAK's, the requester uses go-back-0 rather than go-back-N.
void Transfer::note_nak_recovery(const SuspectedLoss& suspect, const ResendStart& start) {
  const FrameTime& nak = suspect.asked;
  const FrameTime& now = start.when;
  const std::optional<Duration> delay = now.since(nak);
  const bool is_before_nak = start.position < suspect.position && !start.is_read_or_atomic;
  // The requester went back to before the NAK's PSN, and took too long to be reacting to the NAK.
  // So the NAK was lost, and the requester timed out.
  if (is_before_nak && now.time - nak.time > max_nak_reaction) {
    findings_.of(FindingKind::timeout_recovery)
        .note({nak, now}, psn_at(start.position))
        .delay.add(delay);
    return;
  }
  Finding& recovery = findings_.of(FindingKind::nak_recovery);
  recovery.note({suspect.gap, nak, now}, suspect.loss.psn).delay.add(delay);
  recovery.nak_delay.add(nak.since(suspect.gap));
  if (!suspect.repeats_nak) requester_->note_delay(trait::sender_nak_reaction, nak, now);

  // Where packets are reordered, the retransmission may be the reaction to an earlier NAK.
  const bool restarts_message = is_before_nak && start.starts_message && reordering_.naks == 0;
  if (restarts_message)
    findings_.of(FindingKind::go_back_0).note({nak, now}, psn_at(start.position));
  // Resuming at the NAK's PSN proves go-back-N only in mid-message, where go-back-0 would not do
  // the same, and only if the next packet is repeated too, which selective repeat would not do.
  if (restarts_message ||
      (start.position == suspect.position && !start.starts_message && suspect.next_was_resent))
    requester_->note_value(
        trait::sender_recovery,
        choice_named(trait::sender_recovery, restarts_message ? "go-back-0" : "go-back-n"), nak,
        now);
}

void Transfer::note_spurious_resend(Position position, const FrameTime& sent, bool timed_out,
                                    const FrameTime& now) {
  const Psn psn = psn_at(position);
  findings_.of(FindingKind::spurious_resend, LossSide::unknown, last_answer_hop_)
      .note({last_progress_, now}, psn);
  if (timed_out) note_timeout_after_answer(position, sent, now);
  add_impairment({.kind = Fault::drop_ack,
                  .packet = acked_end_ - 1,
                  .by_timeout = true,
                  .frame = last_progress_.frame});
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
  // A requester that gets a late response takes it, and asks again for the one that had overtaken
  // it.
  if (SuspectedLoss* const late = suspects_.find(position - 1, true);
      late != nullptr && (late->filled || late->came_late) &&
      now.time - late->asked.time < max_reordering_delay && responses.find(psn) != nullptr) {
    note_late_response(*late);
    findings_.of(FindingKind::read_recovery).note({now}, psn);
    return;
  }
  const Transmission* const response = responses.find(psn);
  const bool was_captured = round_start_.precedes(time_of(response));
  // If the response before this one is missing too, though it arrived, the capture has a hole here.
  const LossSide side = was_captured                               ? LossSide::after
                        : response_gaps_.revealed_by(position - 1) ? LossSide::unknown
                                                                   : LossSide::before;
  if (round_start_.precedes(gap)) {
    suspects_.add({.position = position,
                   .is_response = true,
                   .loss = describe_loss(position, side, now, responses),
                   .gap = gap,
                   .asked = now,
                   .was_missing = !was_captured,
                   .came_late = was_captured && response->late && !response->has_estimated_time,
                   .delivered = now});
    decide_suspects(now);
    findings_.of(FindingKind::read_recovery).note({gap, now}, psn).delay.add(now.since(gap));
    requester_->note_delay(trait::sender_read_gap_reaction, gap, now);
  } else if (was_captured) {
    LossReport loss = describe_loss(position, LossSide::after, now, responses);
    loss.impairment.by_timeout = true;
    note_loss(loss);
    note_timeout_after_answer(position, response->when, now);
  } else {
    const bool timed_out = now.time - last_frame_.time >= certain_ack_timeout;
    note_timeout(position, last_frame_, now,
                 timed_out
                     ? std::nullopt
                     : std::optional(describe_loss(position, LossSide::unknown, now, responses)));
  }
}

}  // namespace rocelab::analysis
