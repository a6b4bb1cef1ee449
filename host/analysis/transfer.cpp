#include "analysis/transfer.hpp"

#include <limits>
#include <utility>

namespace rocelab::analysis {
namespace {

/// More packets than any window holds, and so more than an answer can lie from its request.
constexpr Position far = 1 << 17;

}  // namespace

void Transfer::begin(Psn psn, const Moment& now) {
  if (first_) return;
  first_psn_ = psn;
  first_ = last_ = progress_ = now;
}

void Transfer::pass_time(const Moment& now) {
  if (!timeout_) longest_wait_ = std::max(longest_wait_, now.time - last_.time);
  last_ = now;
}

bool Transfer::take_request(const Packet& packet, const Passing& passing,
                            const Passings& responses) {
  const Moment& now = passing.moment;
  begin(packet.psn, now);
  const Position position = position_of(packet.psn);
  const bool is_new = position >= next_;
  const bool reliable = service_of(packet.opcode) == Service::rc;
  if (is_new) {
    if (latecomer_) ++absent_.reordered;
    latecomer_.reset();
    if (position > next_ && messages_.ends_in_doubt()) {
      messages_.stretch_last_read(position);
    } else if (position > next_ && service_of(packet.opcode) != Service::ud) {
      holes_.add(next_, position, now);
    }
    // A NAK for the packet after the newest is met by one that is new to the capture.
    if (nak_ && nak_->position == position) follow_nak(packet, position, now);
    if (is_idle() && !needs_response(info(packet.opcode).verb)) progress_ = now;
    cursor_ = next_ = position + messages_.take(packet, position, now);
  } else if (reliable) {
    if (position < cursor_ || latecomer_) go_back(packet, position, now, responses);
    holes_.fill(position);
    lowest_ = std::min(lowest_, position);
    const Messages::Open* const read = messages_.holding(position);
    if (!latecomer_)
      cursor_ = read != nullptr && read->needs_response ? read->last + 1 : position + 1;
  } else {
    holes_.fill(position);
  }
  pass_time(now);
  requests_.note(passing).late = latecomer_.has_value();
  return is_new;
}

bool Transfer::take_response(const Packet& packet, const Moment& now, const Passings& responses) {
  begin(packet.psn, now);
  answers_seen_ = true;
  const Position position = position_of(packet.psn);
  messages_.learn_mtu(packet);
  if (const std::optional<Position> end = messages_.mend_last_read()) {
    if (cursor_ == next_) cursor_ = *end;
    next_ = *end;
  }
  // The request that this answers was missed. Before the MTU is known, its PSNs are taken for
  // those of the READ before.
  const Messages::Open* const asked = messages_.holding(position);
  const bool inside_another = asked != nullptr && asked->first != position && !round_;
  if ((holes_.fill(position) || inside_another) && starts_message(packet.opcode)) ++absent_.missed;
  if (awaited_response_ && position >= *awaited_response_) awaited_response_.reset();

  const bool is_new = !answered_ || position >= *answered_;
  if (is_new) {
    if (const Position expected = response_due(position); expected < position)
      response_holes_.add(expected, position, now);
    answered_ = position + 1;
    response_goes_on_ = !ends_message(packet.opcode);
    if (asked != nullptr && asked->first == position && (asked->alone || congested_))
      latency_.add(asked->sent, now);
  } else {
    take_response_again(position, now, responses);
  }
  if (requests_.empty()) {
    cursor_ = position + 1;
    next_ = std::max(next_, cursor_);
  }
  if (timeout_) end_timeout({}, now);
  acknowledge(position + 1, now);
  pass_time(now);
  return is_new;
}

Position Transfer::response_due(Position position) const {
  const Position expected = answered_.value_or(position);
  if (response_goes_on_) return expected;
  // Between two READs, other verbs may have taken the PSNs.
  const auto& open = messages_.open();
  const auto read = std::ranges::find_if(open, [&](const Messages::Open& message) {
    return (message.needs_response && message.last >= expected) || message.first > position;
  });
  if (read == open.end()) return position;
  return answered_ ? std::max(expected, read->first) : read->first;
}

void Transfer::take_response_again(Position position, const Moment& now,
                                   const Passings& responses) {
  const Moment shown = response_holes_.fill(position);
  if (!requests_.empty()) {
    absent_.reordered += shown && round_.frame < shown.frame ? 1 : 0;
  } else if (position < cursor_) {
    lose(position, shown ? Side::before : Side::after, now, responses, false);
  }
}

void Transfer::take_ack(const Packet& packet, const Moment& now) {
  begin(packet.psn, now);
  answers_seen_ = true;
  const Position position = position_of(packet.psn);
  if (requests_.empty()) cursor_ = next_ = std::max(next_, position + 1);
  if (!packet.aeth.is_ack()) {
    take_nak(packet, now);
  } else {
    if (timeout_) judge_timeout(position, now);
    const Passing* const request = position >= acked_ ? requests_.find(packet.psn) : nullptr;
    if (request != nullptr && request->round == 1 && request->awaits_answer &&
        now.time - request->moment.time < quickest_ack_ && now.since(request->moment)) {
      quickest_ack_ = now.time - request->moment.time;
      responder_->delay(Trait::receiver_ack_delay, request->moment, now);
    }
    if (nak_ && position >= nak_->position) nak_.reset();
    acknowledge(position + 1, now);
  }
  pass_time(now);
}

void Transfer::acknowledge(Position limit, const Moment& now) {
  if (limit <= acked_) return;
  acked_ = limit;
  progress_ = now;
  requests_.settle(psn_at(limit));
  const std::optional<Messages::Open> closed = messages_.close_before(limit);
  if (closed && closed->last + 1 == limit && !closed->needs_response &&
      (closed->alone || congested_) && round_.frame < closed->sent.frame)
    latency_.add(closed->sent, now);
}

Position Transfer::distance_to(Psn psn) const {
  if (requests_.empty()) return std::numeric_limits<Position>::max();
  const Position position = position_of(psn);
  return std::max({lowest_ - position, position + 1 - next_, Position{0}});
}

bool Transfer::starts_afresh(const Packet& request) const {
  if (!first_ || !is_idle() || !info(request.opcode).starts_message) return false;
  const Position off = std::abs(position_of(request.psn) - next_);
  return off > (messages_.ends_in_doubt() ? Psn::modulus / 4 : far);
}

bool Transfer::continues(const Packet& packet) const {
  if (!first_ || is_recovering() || timeout_) return false;
  const Position position = position_of(packet.psn);
  if (packet.asks()) return position == next_ && !is_idle();
  return packet.kind() != PacketKind::nak && position >= acked_;
}

bool Transfer::may_resend(const Passing& earlier, bool request) const {
  const Position position = position_of(earlier.psn);
  // A responder finishes what it was first asked for, before it turns to what was asked again.
  if (!request) return requests_.empty() || (round_ && position < round_end_);
  return !answers_seen_ || last_nak_.frame > earlier.moment.frame ||
         round_.frame > earlier.moment.frame || position < answered_.value_or(position);
}

Transfer::Absent Transfer::finish(Flow& flow, bool sure) {
  if (timeout_) end_timeout({}, {});
  if (latecomer_) ++absent_.reordered;
  if (const std::optional<Finding> inflation = latency_.finding())
    findings_.all().push_back(*inflation);

  constexpr Position all = std::numeric_limits<Position>::max();
  absent_.missed += holes_.count_below(answers_seen_ ? acked_ : lowest_);
  absent_.unexplained = holes_.count_below(all) - std::min(holes_.count_below(all), absent_.missed);
  if (!answers_seen_) absent_.unexplained += std::exchange(absent_.missed, 0);
  (requests_.empty() ? absent_.unexplained : absent_.missed) += response_holes_.count_below(all);
  if (sure && acked_ > next_ && acked_ - next_ < far && !answered_)
    absent_.missed += static_cast<std::uint64_t>(acked_ - next_);

  flow.requests_seen = !requests_.empty();
  flow.answers_seen = answers_seen_;
  flow.span = {first_.time, last_.time};
  flow.longest_wait = longest_wait_;
  const Position origin = messages_.describe(flow, lowest_, next_);
  if (requests_.empty() && answered_) flow.verb = Verb::read;
  flow.first_psn = psn_at(origin);
  flow.triggers = std::move(triggers_);
  for (Trigger& trigger : flow.triggers) trigger.packet -= origin;
  flow.trigger_count = trigger_count_;
  return absent_;
}

}  // namespace rocelab::analysis
