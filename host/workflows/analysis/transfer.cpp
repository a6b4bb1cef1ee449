#include "workflows/analysis/transfer.hpp"

#include <limits>
#include <utility>

#include "mechanisms/acknowledgement/traits.hpp"

namespace rocelab::analysis {
namespace {

/// This many PSNs exceed any real send window, so no ACK lies this far from its request.
constexpr Position max_window = 1 << 17;

}  // namespace

void Transfer::begin(Psn psn, const FrameTime& now) {
  if (first_frame_) return;
  first_psn_ = psn;
  first_frame_ = last_frame_ = last_progress_ = now;
}

void Transfer::note_activity(const FrameTime& now) {
  if (!timeout_ && !was_idle_) longest_wait_ = std::max(longest_wait_, now.time - last_frame_.time);
  last_frame_ = now;
  was_idle_ = answers_seen_ && is_idle();
}

Novelty Transfer::take_request(const Packet& packet, Transmission tx,
                               const PacketHistory& responses) {
  begin(packet.psn, tx.when);
  const Position position = position_of(packet.psn);
  const Novelty novelty = position >= sent_end_ ? take_new_request(packet, position, tx.when)
                                                : take_old_request(packet, position, tx, responses);
  note_activity(tx.when);
  last_request_time_ = tx.when.time;
  requests_.note(tx);
  return novelty;
}

Novelty Transfer::take_new_request(const Packet& packet, Position position, const FrameTime& now) {
  Novelty novelty{Novelty::Kind::highest_psn};
  if (late_run_) end_late_run();
  if (position > sent_end_ && messages_.has_unsized_read()) {
    messages_.stretch_last_read(position);
  } else if (position > sent_end_ && service_of(packet.opcode) != Service::ud) {
    // The responses to missing READ requests may have come already, and have been counted.
    const Position unanswered = std::clamp(next_response_.value_or(sent_end_), sent_end_, position);
    totals_.missed += messages_.reads_starting_in(sent_end_, unanswered);
    if (unanswered < position) request_gaps_.add(unanswered, position, now);
    messages_.note_gap();
    if (!messages_.has_reads()) novelty.skipped = static_cast<std::uint64_t>(position - sent_end_);
  }
  totals_.out_of_sequence += position < acked_end_ ? 1 : 0;
  const OpcodeInfo& opcode = info(packet.opcode);
  // If the NAKed packet was lost before the capture point, its retransmission looks new here.
  if (refusal_ && refusal_->position == position) note_refusal_recovery(now);
  if (SuspectedLoss* const suspect = suspects_.empty() ? nullptr : suspects_.find(position, false))
    suspect->resent = {position, now, opcode.starts_message, needs_response(opcode.verb)};
  if (is_idle() && !needs_response(opcode.verb)) last_progress_ = now;
  cursor_ = sent_end_ = position + messages_.take(packet, position, now);
  return novelty;
}

Novelty Transfer::take_old_request(const Packet& packet, Position position, Transmission& tx,
                                   const PacketHistory& responses) {
  const FrameTime& now = tx.when;
  const OpcodeInfo& opcode = info(packet.opcode);
  const bool is_reliable = service_of(packet.opcode) == Service::rc;
  if (const Transmission* const earlier = requests_.find(packet.psn);
      is_reliable && earlier != nullptr && earlier->request.conflicts_with(tx.request)) {
    findings_.of(FindingKind::psn_reuse).note({earlier->when, now}, packet.psn);
    return {};
  }

  const ResendStart self{position, now, opcode.starts_message, needs_response(opcode.verb)};
  const FrameTime revealed_by = gap_at(position, packet);
  const Position end = position + psns_of(packet, messages_.mtu().value_or(4096));
  const FrameTime& waiting_since =
      last_progress_.precedes(revealed_by) ? revealed_by : last_progress_;
  // A packet that ends a long silence was more likely sent by a timer.
  const bool comes_soon =
      now.time - waiting_since.time < max_reordering_delay && now.time - last_request_time_ < 50us;
  const bool may_be_late = revealed_by && position != cursor_ && !refusal_ &&
                           (comes_soon || suspects_.find(position, false) != nullptr);
  if (may_be_late || (revealed_by && !is_reliable)) {
    tx.late = true;
    note_late_packet(self, end, tx, revealed_by);
  } else if (is_reliable) {
    totals_.retransmitted += requests_.is_behind(packet.psn) ? 1 : 0;
    tx.late = !take_retransmission(self, end, revealed_by, responses) || tx.late;
  }
  request_gaps_.fill(position, end, [](Position, Position) {});
  lowest_ = std::min(lowest_, position);
  return {revealed_by ? Novelty::Kind::fills_gap : Novelty::Kind::repeat};
}

bool Transfer::take_retransmission(const ResendStart& self, Position end,
                                   const FrameTime& revealed_by, const PacketHistory& responses) {
  const Position position = self.position;
  const FrameTime& now = self.when;
  const std::optional<ResendStart> earlier_start = resend_start_before(position, now);
  const ResendStart& start = earlier_start ? *earlier_start : self;
  const SuspectedLoss* const nak = suspects_.nak_awaiting(start.position, start.when);
  const bool jumps_to_nak =
      start.position > cursor_ && nak != nullptr && nak->position == start.position;
  const bool is_in_order = (start.position >= cursor_ && !jumps_to_nak) ||
                           classify_retransmission(start, revealed_by, responses);
  suspects_.note_resend(position, now);
  if (timeout_ && revealed_by && !timeout_->first_filled) timeout_->first_filled = position;
  const MessageTracker::Outstanding* const read = messages_.holding(position);
  if (is_in_order) cursor_ = read != nullptr && read->needs_response ? read->last + 1 : end;
  return is_in_order;
}

FrameTime Transfer::gap_at(Position position, const Packet& request) const {
  if (const FrameTime revealed_by = request_gaps_.revealed_by(position)) return revealed_by;
  if (requests_.find(request.psn) != nullptr) return {};
  // The capture's first packet may itself have overtaken others.
  constexpr Position start_of_capture = 1024;
  if (position < 0 && position >= acked_end_ - start_of_capture && sent_end_ < start_of_capture)
    return first_frame_;
  // Until the MTU is known, the PSNs of a missing request are attributed to the READ before it.
  const bool may_lie_in_unsized_read =
      messages_.has_reads() && !messages_.mtu() && position >= acked_end_;
  return may_lie_in_unsized_read ? time_of(requests_.after(request.psn)) : FrameTime();
}

Novelty Transfer::take_response(const Packet& packet, Transmission tx, PacketHistory& responses) {
  const FrameTime& now = tx.when;
  begin(packet.psn, now);
  answers_seen_ = true;
  const Position position = position_of(packet.psn);
  messages_.learn_mtu(packet);
  // The response may have revealed the MTU, and with it how many PSNs the last READ really takes.
  if (const std::optional<Position> end = messages_.resize_last_read()) {
    if (cursor_ == sent_end_) cursor_ = *end;
    sent_end_ = *end;
  }
  const bool is_new = !next_response_ || position >= *next_response_;
  // Detect a READ request that the capture missed. It left either a PSN gap or, while the MTU was
  // unknown, PSNs that were attributed to the previous READ.
  const MessageTracker::Outstanding* const request = messages_.holding(position);
  const bool inside_other_read = request != nullptr && request->first != position && is_new &&
                                 !round_start_ && requests_.find(packet.psn) == nullptr;
  if ((request_gaps_.fill(position) || inside_other_read) && starts_message(packet.opcode))
    ++totals_.missed;
  if (awaited_response_ && position >= *awaited_response_) awaited_response_.reset();

  Novelty novelty{Novelty::Kind::highest_psn};
  if (is_new) {
    novelty.skipped = note_response_gap(position, now);
    next_response_ = position + 1;
    mid_response_ = !ends_message(packet.opcode);
    last_answer_hop_ = tx.vanished_in;
    if (request != nullptr && request->first == position && (request->alone || congested_))
      latency_.add(request->sent, now);
  } else if (packet.opcode != Opcode::atomic_acknowledge || response_gaps_.revealed_by(position)) {
    novelty = take_old_response(position, tx, responses);
  } else {
    novelty = {};
  }
  if (requests_.empty() && (is_new || !tx.late)) {
    cursor_ = position + 1;
    sent_end_ = std::max(sent_end_, cursor_);
  }
  responses.note(tx);
  // Nothing acknowledges a response, so keep those of the last 1024 PSNs.
  responses.release_before(packet.psn - 1024);
  if (timeout_) end_timeout({}, now);
  acknowledge(position + 1, now);
  note_activity(now);
  return novelty;
}

std::uint64_t Transfer::note_response_gap(Position position, const FrameTime& now) {
  if (late_run_ && requests_.empty()) end_late_run();
  const Position expected = expected_response(position);
  if (expected >= position) return 0;
  response_gaps_.add(expected, position, now);
  // Where the requests are missing too, each PSN must not be counted in both kinds of gap.
  request_gaps_.fill(expected, position, [&](Position from, Position to) {
    totals_.missed += messages_.reads_starting_in(from, to);
  });
  return static_cast<std::uint64_t>(position - expected);
}

Position Transfer::expected_response(Position position) const {
  const Position expected = next_response_.value_or(position);
  if (mid_response_ || (next_response_ && messages_.has_only_reads())) return expected;
  // Between two READs, other verbs may have taken the PSNs.
  const auto& open = messages_.open();
  const auto read = std::ranges::find_if(open, [&](const MessageTracker::Outstanding& message) {
    return (message.needs_response && message.last >= expected) || message.first > position;
  });
  if (read == open.end()) return position;
  return next_response_ ? std::max(expected, read->first) : read->first;
}

Novelty Transfer::take_old_response(Position position, Transmission& tx,
                                    const PacketHistory& responses) {
  const FrameTime& now = tx.when;
  FrameTime revealed_by = response_gaps_.fill(position);
  // With no retransmission under way, a response that the capture lacks can only be a late one.
  if (!revealed_by && !round_start_ && responses.find(tx.psn) == nullptr &&
      next_response_.value_or(position) - position < 1024)
    revealed_by = time_of(responses.after(tx.psn));
  const bool is_quick = now.time - revealed_by.time < max_reordering_delay;
  const bool was_not_asked_for =
      requests_.empty() ? is_quick && position != cursor_ : round_start_.precedes(revealed_by);
  if (revealed_by && was_not_asked_for) {
    tx.late = true;
    note_late_packet({position, now}, position + 1, tx, revealed_by);
    // Only without the requests can a run of responses turn out to be a retransmission.
    if (!requests_.empty()) end_late_run();
    return {Novelty::Kind::fills_gap};
  }

  ++totals_.retransmitted;
  if (requests_.empty()) {
    const std::optional<ResendStart> start = resend_start_before(position, now);
    const Position lost = start ? start->position : position;
    if (lost < cursor_) {
      note_loss(describe_loss(lost, start || revealed_by ? LossSide::before : LossSide::after, now,
                              responses));
    }
  } else if (SuspectedLoss* const suspect = suspects_.find(position, true)) {
    // One repeated request brings one more copy, so the first of two copies was the original.
    if (suspect->filled && suspect->asked.order == round_start_.order) note_late_response(*suspect);
    if (revealed_by) suspect->filled = {position, now};
  }
  return {revealed_by ? Novelty::Kind::fills_gap : Novelty::Kind::repeat};
}

void Transfer::take_ack(const Packet& packet, const Transmission& tx) {
  const FrameTime& now = tx.when;
  begin(packet.psn, now);
  answers_seen_ = true;
  const Position position = position_of(packet.psn);
  if (requests_.empty()) cursor_ = sent_end_ = std::max(sent_end_, position + 1);
  if (!packet.aeth.is_ack()) {
    take_nak(packet, now);
  } else {
    if (timeout_) take_ack_in_timeout(position, now);
    // Sample the responder's ACK delay, from a request that asked for an ACK and was sent only
    // once.
    const Transmission* const request =
        position >= acked_end_ ? requests_.find(packet.psn) : nullptr;
    if (request != nullptr && request->round == 1 && request->expects_answer &&
        !request->has_estimated_time && !tx.has_estimated_time &&
        now.time - request->when.time < min_ack_delay_ && now.since(request->when)) {
      min_ack_delay_ = now.time - request->when.time;
      responder_->note_delay(trait::receiver_ack_delay, request->when, now);
    }
    if (refusal_ && position >= refusal_->position) refusal_.reset();
    if (position >= acked_end_) last_answer_hop_ = tx.vanished_in;
    acknowledge(position + 1, now);
  }
  note_activity(now);
}

void Transfer::acknowledge(Position limit, const FrameTime& now, bool by_nak) {
  unanswered_repeats_.reset();
  if (!suspects_.empty()) {
    suspects_.note_delivery(limit, now, by_nak);
    decide_suspects(now);
  }
  if (limit <= acked_end_) return;
  acked_end_ = limit;
  last_progress_ = now;
  requests_.release_before(psn_at(limit));
  const std::optional<MessageTracker::Outstanding> closed = messages_.close_before(limit);
  // Sample the latency of a SEND or WRITE whose last packet is the one acknowledged, unless a
  // retransmission has begun since it was sent.
  if (closed && closed->last + 1 == limit && !closed->needs_response &&
      (closed->alone || congested_) && round_start_.precedes(closed->sent))
    latency_.add(closed->sent, now);
}

Position Transfer::distance_to(Psn psn) const {
  if (requests_.empty()) return std::numeric_limits<Position>::max();
  const Position position = position_of(psn);
  return std::max({lowest_ - position, position + 1 - sent_end_, Position{0}});
}

bool Transfer::implies_qp_reset(const Packet& request) const {
  if (!first_frame_ || !is_idle() || !info(request.opcode).starts_message) return false;
  const Position offset = std::abs(position_of(request.psn) - sent_end_);
  return offset > (messages_.has_unsized_read() ? Psn::modulus / 4 : max_window);
}

bool Transfer::continues(const Packet& packet) const {
  // A requester with a packet missing may be waiting for its timeout.
  if (!first_frame_ || is_recovering() || timeout_ || request_gaps_.has_any_from(acked_end_))
    return false;
  const Position position = position_of(packet.psn);
  if (packet.is_from_requester()) return position == sent_end_ && !is_idle();
  // An answer past what the capture has shows that frames were missed during the silence.
  if (packet.kind() == PacketKind::response) return position == next_response_.value_or(position);
  return packet.is_ack() && position >= acked_end_ && (requests_.empty() || position < sent_end_);
}

Duration Transfer::min_time_to_resend(const Transmission& earlier, bool is_request) const {
  // A packet with no reason to be retransmitted is taken for a duplicate for this long.
  constexpr Duration max_duplicate_delay = 50us;
  const Position position = position_of(earlier.psn);
  // A responder completes the original READ before it serves the repeated request, so any response
  // in the repeated range may be sent again.
  const bool has_reason = is_request ? !answers_seen_ || earlier.when.precedes(round_start_) ||
                                           position < next_response_.value_or(position)
                                     : requests_.empty() || (round_start_ && position < round_end_);
  // A second NAK may send the requester back again at once.
  const bool continues_round = position == cursor_ && earlier.when.precedes(round_start_);
  if (is_request && earlier.round > 1 && (continues_round || suspects_.is_unanswered(position)))
    return {};
  if (is_request && earlier.when.precedes(last_nak_)) return 500ns;
  if (has_reason) return round_start_ ? 1us : 2us;
  return is_request && position == acked_end_ ? min_ack_timeout : max_duplicate_delay;
}

void Transfer::count_absent_packets(bool pairing_is_certain, Service service) {
  constexpr Position no_limit = std::numeric_limits<Position>::max();
  // A missing request that was acknowledged did reach the responder, so only the capture lost it.
  const std::uint64_t all_requests = request_gaps_.count_below(no_limit);
  std::uint64_t delivered_requests = answers_seen_ ? request_gaps_.count_below(acked_end_) : 0;
  totals_.unexplained = all_requests - delivered_requests;
  if (pairing_is_certain && acked_end_ > sent_end_ && acked_end_ - sent_end_ < max_window &&
      !next_response_)
    delivered_requests += static_cast<std::uint64_t>(acked_end_ - sent_end_);
  totals_.missed += delivered_requests;
  // Without the ACKs, a reliable connection that went on past a gap still proves its delivery.
  totals_.absent_data = answers_seen_ || service != Service::rc ? delivered_requests : all_requests;
  // A response that the network lost would have been requested again. So if the requests were
  // captured, a response that is still missing was lost by the capture.
  totals_.absent_responses = response_gaps_.count_below(no_limit);
  (requests_.empty() ? totals_.unexplained : totals_.missed) += totals_.absent_responses;
}

Transfer::Totals Transfer::finish(Flow& flow, bool pairing_is_certain) {
  finish_timeouts();
  end_late_run();
  decide_suspects({});
  count_absent_packets(pairing_is_certain, flow.service);
  finish_reordering(flow);
  if (const std::optional<Finding> inflation = latency_.finding())
    findings_.all().push_back(*inflation);

  flow.requests_seen = !requests_.empty();
  flow.answers_seen = answers_seen_;
  flow.span = {first_frame_.time, last_frame_.time};
  flow.longest_wait = longest_wait_;
  const Transmission* const last = requests_.find(psn_at(sent_end_ - 1));
  flow.ends_unanswered = answers_seen_ && acked_end_ < sent_end_ && last != nullptr &&
                         last->expects_answer && last->round == 1;
  const Position origin = messages_.describe(flow, lowest_, sent_end_);
  if (requests_.empty() && next_response_) flow.verb = Verb::read;
  flow.first_psn = psn_at(origin);
  flow.impairments = std::move(impairments_);
  for (Impairment& impairment : flow.impairments) impairment.packet -= origin;
  flow.impairment_count = impairment_count_;
  return totals_;
}

}  // namespace rocelab::analysis
