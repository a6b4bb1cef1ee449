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
  if (!timeout_) longest_wait_ = std::max(longest_wait_, now.time - last_frame_.time);
  last_frame_ = now;
}

bool Transfer::take_request(const Packet& packet, const Transmission& tx,
                            const PacketHistory& responses) {
  const FrameTime& now = tx.when;
  begin(packet.psn, now);
  const Position position = position_of(packet.psn);
  const bool is_new = position >= sent_end_;
  const bool reliable = service_of(packet.opcode) == Service::rc;
  if (is_new) {
    if (late_packet_) ++anomalies_.reordered;
    late_packet_.reset();
    if (position > sent_end_ && messages_.has_unsized_read()) {
      messages_.stretch_last_read(position);
    } else if (position > sent_end_ && service_of(packet.opcode) != Service::ud) {
      request_gaps_.add(sent_end_, position, now);
    }
    // If the NAKed packet was lost before the capture point, its retransmission looks new here.
    if (nak_ && nak_->position == position) note_nak_recovery(packet, position, now);
    if (is_idle() && !needs_response(info(packet.opcode).verb)) last_progress_ = now;
    cursor_ = sent_end_ = position + messages_.take(packet, position, now);
  } else if (reliable) {
    if (position < cursor_ || late_packet_)
      classify_retransmission(packet, position, now, responses);
    request_gaps_.fill(position);
    lowest_ = std::min(lowest_, position);
    const MessageTracker::Outstanding* const read = messages_.holding(position);
    if (!late_packet_)
      cursor_ = read != nullptr && read->needs_response ? read->last + 1 : position + 1;
  } else {
    request_gaps_.fill(position);
  }
  note_activity(now);
  requests_.note(tx).late = late_packet_.has_value();
  return is_new;
}

bool Transfer::take_response(const Packet& packet, const FrameTime& now,
                             const PacketHistory& responses) {
  begin(packet.psn, now);
  answers_seen_ = true;
  const Position position = position_of(packet.psn);
  messages_.learn_mtu(packet);
  // The response may have revealed the MTU, and with it how many PSNs the last READ really takes.
  if (const std::optional<Position> end = messages_.resize_last_read()) {
    if (cursor_ == sent_end_) cursor_ = *end;
    sent_end_ = *end;
  }
  // Detect a READ request that the capture missed. It left either a PSN gap or, while the MTU was
  // unknown, PSNs that were attributed to the previous READ.
  const MessageTracker::Outstanding* const request = messages_.holding(position);
  const bool inside_other_read = request != nullptr && request->first != position && !round_start_;
  if ((request_gaps_.fill(position) || inside_other_read) && starts_message(packet.opcode))
    ++anomalies_.missed;
  if (awaited_response_ && position >= *awaited_response_) awaited_response_.reset();

  const bool is_new = !next_response_ || position >= *next_response_;
  if (is_new) {
    if (const Position expected = expected_response(position); expected < position)
      response_gaps_.add(expected, position, now);
    next_response_ = position + 1;
    mid_response_ = !ends_message(packet.opcode);
    if (request != nullptr && request->first == position && (request->alone || congested_))
      latency_.add(request->sent, now);
  } else {
    take_old_response(position, now, responses);
  }
  if (requests_.empty()) {
    cursor_ = position + 1;
    sent_end_ = std::max(sent_end_, cursor_);
  }
  if (timeout_) end_timeout({}, now);
  acknowledge(position + 1, now);
  note_activity(now);
  return is_new;
}

Position Transfer::expected_response(Position position) const {
  const Position expected = next_response_.value_or(position);
  if (mid_response_) return expected;
  // Between two READs, other verbs may have taken the PSNs.
  const auto& open = messages_.open();
  const auto read = std::ranges::find_if(open, [&](const MessageTracker::Outstanding& message) {
    return (message.needs_response && message.last >= expected) || message.first > position;
  });
  if (read == open.end()) return position;
  return next_response_ ? std::max(expected, read->first) : read->first;
}

void Transfer::take_old_response(Position position, const FrameTime& now,
                                 const PacketHistory& responses) {
  const FrameTime revealed_by = response_gaps_.fill(position);
  if (!requests_.empty()) {
    // A response that fills a gap was merely reordered if no retransmission began after the gap.
    anomalies_.reordered += revealed_by && round_start_.frame < revealed_by.frame ? 1 : 0;
  } else if (position < cursor_) {
    note_loss(position, revealed_by ? LossSide::before : LossSide::after, now, responses, false);
  }
}

void Transfer::take_ack(const Packet& packet, const FrameTime& now) {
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
        now.time - request->when.time < min_ack_delay_ && now.since(request->when)) {
      min_ack_delay_ = now.time - request->when.time;
      responder_->note_delay(trait::receiver_ack_delay, request->when, now);
    }
    if (nak_ && position >= nak_->position) nak_.reset();
    acknowledge(position + 1, now);
  }
  note_activity(now);
}

void Transfer::acknowledge(Position limit, const FrameTime& now) {
  if (limit <= acked_end_) return;
  acked_end_ = limit;
  last_progress_ = now;
  requests_.release_before(psn_at(limit));
  const std::optional<MessageTracker::Outstanding> closed = messages_.close_before(limit);
  // Sample the latency of a SEND or WRITE whose last packet is the one acknowledged, unless a
  // retransmission has begun since it was sent.
  if (closed && closed->last + 1 == limit && !closed->needs_response &&
      (closed->alone || congested_) && round_start_.frame < closed->sent.frame)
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
  if (!first_frame_ || is_recovering() || timeout_) return false;
  const Position position = position_of(packet.psn);
  if (packet.is_from_requester()) return position == sent_end_ && !is_idle();
  return packet.kind() != PacketKind::nak && position >= acked_end_;
}

bool Transfer::may_retransmit(const Transmission& earlier, bool is_request) const {
  const Position position = position_of(earlier.psn);
  // A responder completes the original READ before it serves the repeated request, so any response
  // in the repeated range may be sent again.
  if (!is_request) return requests_.empty() || (round_start_ && position < round_end_);
  return !answers_seen_ || last_nak_.frame > earlier.when.frame ||
         round_start_.frame > earlier.when.frame || position < next_response_.value_or(position);
}

Transfer::Anomalies Transfer::finish(Flow& flow, bool pairing_is_certain) {
  if (timeout_) end_timeout({}, {});
  if (late_packet_) ++anomalies_.reordered;
  if (const std::optional<Finding> inflation = latency_.finding())
    findings_.all().push_back(*inflation);

  constexpr Position no_limit = std::numeric_limits<Position>::max();
  // A missing request that was acknowledged did reach the responder, so only the capture lost it.
  anomalies_.missed += request_gaps_.count_below(answers_seen_ ? acked_end_ : lowest_);
  const std::uint64_t missing_requests = request_gaps_.count_below(no_limit);
  anomalies_.unexplained = missing_requests - std::min(missing_requests, anomalies_.missed);
  if (!answers_seen_) anomalies_.unexplained += std::exchange(anomalies_.missed, 0);
  // A response that the network lost would have been requested again. So if the requests were
  // captured, a response that is still missing was lost by the capture.
  (requests_.empty() ? anomalies_.unexplained : anomalies_.missed) +=
      response_gaps_.count_below(no_limit);
  if (pairing_is_certain && acked_end_ > sent_end_ && acked_end_ - sent_end_ < max_window &&
      !next_response_)
    anomalies_.missed += static_cast<std::uint64_t>(acked_end_ - sent_end_);

  flow.requests_seen = !requests_.empty();
  flow.answers_seen = answers_seen_;
  flow.span = {first_frame_.time, last_frame_.time};
  flow.longest_wait = longest_wait_;
  const Position origin = messages_.describe(flow, lowest_, sent_end_);
  if (requests_.empty() && next_response_) flow.verb = Verb::read;
  flow.first_psn = psn_at(origin);
  flow.impairments = std::move(impairments_);
  for (Impairment& impairment : flow.impairments) impairment.packet -= origin;
  flow.impairment_count = impairment_count_;
  return anomalies_;
}

}  // namespace rocelab::analysis
