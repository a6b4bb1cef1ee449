// The part of Transfer that follows a timeout, and works out what the requester was waiting for.

#include <utility>

#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "workflows/analysis/transfer.hpp"

namespace rocelab::analysis {

void Transfer::note_timeout(Position position, const FrameTime& timer_start, const FrameTime& now,
                            const std::optional<LossReport>& other_cause) {
  // The capture may have missed the first packets of a round.
  const bool is_same_round =
      timeout_ && (timeout_->from == position ||
                   (timeout_->last_end == sent_end_ && std::abs(position - timeout_->from) <= 2));
  if (timeout_ && (!is_same_round || timeout_->first_ack ||
                   now.time - timeout_->last_resent.time < min_ack_timeout))
    end_timeout({}, now);
  if (!timeout_) {
    timeout_ = std::make_unique<Timeout>(
        Timeout{.from = position,
                .end = sent_end_,
                .ends_message = !messages_.in_mid_message(),
                .silent_since = timer_start,
                .first_resent = now,
                .last_resent = now,
                .last_end = sent_end_,
                .unconfirmed = other_cause,
                .silence = position <= acked_end_ ? now.time - last_frame_.time : Duration()});
    if (!other_cause) confirm_timeout(*timeout_);
    return;
  }
  // A NAK is sent only once, so going back to the same packet twice takes a timer.
  if (timeout_->unconfirmed) confirm_timeout(*timeout_);
  findings_.of(FindingKind::timeout_recovery)
      .note({timer_start, now}, psn_at(position))
      .delay.add(now.since(timer_start));
  const std::optional<Duration> first_wait = timeout_->first_resent.since(timeout_->silent_since);
  const std::optional<Duration> second_wait = now.since(timeout_->first_resent);
  if (++timeout_->rounds == 2 && first_wait && second_wait) {
    requester_->note_value(trait::sender_timeout_backoff, Share{ratio(*second_wait, *first_wait)},
                           timeout_->first_resent, now);
  }
  timeout_->last_resent = now;
  timeout_->last_end = sent_end_;
}

void Transfer::confirm_timeout(Timeout& timeout) {
  timeout.unconfirmed.reset();
  findings_.of(FindingKind::timeout_recovery)
      .note({timeout.silent_since, timeout.first_resent}, psn_at(timeout.from))
      .delay.add(timeout.first_resent.since(timeout.silent_since));
}

void Transfer::note_timeout_after_answer(Position position, const FrameTime& timer_start,
                                         const FrameTime& now) {
  const Psn psn = psn_at(position);
  findings_.of(FindingKind::timeout_recovery)
      .note({timer_start, now}, psn)
      .delay.add(now.since(timer_start));
  if (!unanswered_repeats_)
    unanswered_repeats_ = std::make_unique<Finding>(Finding{FindingKind::no_answer});
  unanswered_repeats_->note({now}, psn);
}

void Transfer::finish_timeouts() {
  if (timeout_) {
    end_timeout({}, {});
  } else if (unanswered_repeats_ && unanswered_repeats_->count > 1) {
    add_impairment({.kind = Fault::outage,
                    .packet = acked_end_,
                    .span = {last_progress_.time, end_of_time},
                    .frame = unanswered_repeats_->frames.front()});
    findings_.all().emplace_back(std::move(*unanswered_repeats_)).count = 1;
  }
}

/// Uses an ACK that follows a timeout to find what the responder was missing. A responder answers a
/// duplicate request with an ACK of the newest packet that it has, so the next PSN is the missing
/// one. Such an ACK is recognised in two ways: its PSN has not been retransmitted yet, or it
/// repeats the previous ACK.
void Transfer::take_ack_in_timeout(Position acknowledged, const FrameTime& now) {
  Timeout& timeout = *timeout_;
  if (!timeout.first_ack) timeout.first_ack = now;
  if (timeout.is_answered_late()) {
    end_timeout(timeout.end, now);
  } else if (acknowledged >= timeout.end ||
             (acknowledged >= cursor_ && may_have_filled_gap(timeout, acknowledged))) {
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

bool Transfer::may_have_filled_gap(const Timeout& timeout, Position acknowledged) const {
  if (timeout.first_filled) return true;
  // Otherwise two or more ACKs would have to have been lost in a row.
  constexpr Position max_looked_at = 4096;
  unsigned unanswered = 0;
  for (Position position = timeout.from;
       position <= std::min(acknowledged, timeout.from + max_looked_at); ++position) {
    const Transmission* const tx = requests_.find(psn_at(position));
    if (position < cursor_ && hop_that_lost(position)) return true;
    if (tx != nullptr && tx->expects_answer && position >= acked_end_ && ++unanswered == 2)
      return true;
  }
  return false;
}

/// Decides what caused the timeout: an outage if no answer ever came, a lost or late ACK if the
/// responder had everything, and otherwise a lost request. `now` is empty at the end of the
/// capture.
void Transfer::end_timeout(std::optional<Position> first_missing, const FrameTime& now) {
  Timeout timeout = *std::exchange(timeout_, nullptr);
  const FrameTime answer = timeout.first_ack ? timeout.first_ack : now;
  if (timeout.unconfirmed) {
    // A NAK would have been acted on within a few round trips.
    const Duration round_trip = std::min(min_ack_delay_, answer.time - timeout.first_resent.time);
    if (!answers_seen_ || !answer || timeout.silence < std::max(min_ack_timeout, 4 * round_trip)) {
      totals_.out_of_sequence += answers_seen_ ? 1 : 0;
      note_loss(*timeout.unconfirmed);
      return;
    }
    confirm_timeout(timeout);
  }

  const Psn from = psn_at(timeout.from);
  // If the answers are not in the capture, new requests after the last timeout show that some came.
  const bool went_on = !answers_seen_ && sent_end_ > timeout.last_end;
  if (!answer && timeout.rounds > 1 && !went_on) {
    findings_.of(FindingKind::no_answer, LossSide::unknown, hop_that_lost(timeout.from))
        .note({timeout.first_resent, timeout.last_resent}, from);
    add_impairment({.kind = Fault::outage,
                    .packet = timeout.from,
                    .span = {timeout.silent_since.time, end_of_time},
                    .frame = timeout.first_resent.frame});
    // If the responder was alive when this very packet was last lost, it may just be lost again.
    const Transmission* const tx = requests_.find(from);
    if (last_lost_ && last_lost_->first == timeout.from && tx != nullptr) {
      for (unsigned round = last_lost_->second + 1; round <= std::min<unsigned>(tx->round, 16);
           ++round)
        add_impairment({.packet = timeout.from,
                        .round = round,
                        .by_timeout = true,
                        .frame = timeout.first_resent.frame});
    } else if (answers_seen_ && timeout.ends_message)
      add_impairment({.kind = Fault::drop_last_ack,
                      .packet = timeout.end - 1,
                      .frame = timeout.first_resent.frame});
  } else if (first_missing >= timeout.end && timeout.ends_message) {
    findings_.of(FindingKind::spurious_resend).note({timeout.first_resent, now}, from);
    add_impairment({.kind = timeout.is_answered_late() ? Fault::hold_acks : Fault::drop_ack,
                    .packet = timeout.end - 1,
                    .by_timeout = true,
                    .span = {timeout.silent_since.time, answer.time},
                    .frame = timeout.first_resent.frame});
  } else {
    note_lost_request(timeout, first_missing, now);
  }
}

void Transfer::note_lost_request(const Timeout& timeout, std::optional<Position> first_missing,
                                 const FrameTime& now) {
  const MessageTracker::Outstanding* const message = messages_.holding(timeout.from);
  // If no ACK showed which packet was lost, assume a tail loss: the last packet of the oldest
  // outstanding SEND or WRITE, or else the last outstanding PSN.
  Position tail = message != nullptr && !message->needs_response ? message->last : timeout.end - 1;
  // An answer that came before the tail was retransmitted shows that an earlier packet was missing.
  if (timeout.first_ack && tail >= cursor_) tail = timeout.from;
  // A packet that one tap saw and the next did not is a better guess, and so is one that none saw.
  Position vanished = timeout.from;
  while (vanished < tail && vanished - timeout.from < 4096 && !hop_that_lost(vanished)) ++vanished;
  const Position lost = first_missing.value_or(
      hop_that_lost(vanished) ? vanished : timeout.first_filled.value_or(tail));
  const Transmission* const tx = requests_.find(psn_at(lost));
  // Subtract the retransmissions so far, to see whether the original passed the capture point.
  const unsigned resends = lost < cursor_ ? timeout.rounds : timeout.rounds - 1;
  const bool was_captured = tx != nullptr && tx->round > resends;
  const std::optional<HopIndex> hop = was_captured ? hop_that_lost(lost) : std::nullopt;
  const LossSide side = hop              ? LossSide::after
                        : !first_missing ? LossSide::unknown
                        : was_captured   ? LossSide::after
                                         : LossSide::before;
  findings_.of(FindingKind::loss, side, hop)
      .note({timeout.silent_since, timeout.first_resent, now}, psn_at(lost));
  const unsigned first_round = was_captured ? tx->round - resends : 1;
  if (first_missing) last_lost_ = {lost, first_round + timeout.rounds - 1};
  for (unsigned round = 0; round < std::min(timeout.rounds, 8U); ++round) {
    add_impairment({.packet = lost,
                    .round = first_round + round,
                    .by_timeout = true,
                    .frame = timeout.first_resent.frame});
  }
}

std::optional<HopIndex> Transfer::hop_that_lost(Position position) const {
  const Transmission* const tx = requests_.find(psn_at(position));
  if (tx == nullptr) return {};
  return tx->earlier_vanished_in ? tx->earlier_vanished_in : tx->vanished_in;
}

}  // namespace rocelab::analysis
