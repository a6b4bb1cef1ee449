#include "requester.hpp"

#include <algorithm>

namespace independent_nic {
namespace {

using rocelab::design::Verb;

/// Keeps the PSNs in flight well within half of their space.
constexpr std::int64_t most_psns_in_flight = 1 << 22;

/// The codes from 2 on stand for 20, 30, 40, 60, 80, 120 us and so on. Code 0 is the longest.
Time rnr_wait(std::uint8_t timer_code) {
  const int code = timer_code == 0 ? 32 : timer_code;
  if (code == 1) return 10 * microsecond;
  return (code % 2 == 0 ? 20 : 30) * microsecond << (code / 2 - 1);
}

}  // namespace

Requester::Requester(Context& context, const Qp& qp, const QpAttributes& attributes,
                     Limiter& limiter)
    : context_(&context),
      settings_(&context.settings.requester),
      qp_(&qp),
      limiter_(&limiter),
      retry_policy_(context, qp.timeout_code, attributes.retry_count),
      rnr_retry_(attributes.rnr_retry),
      per_message_(packet_count(qp.message_bytes, qp.mtu)),
      total_(per_message_ *
             static_cast<std::int64_t>(std::min(qp.messages, std::uint64_t{1} << 38))),
      depth_(qp.depth == 0 ? settings_->messages_in_flight
                           : std::min<std::int64_t>(qp.depth, settings_->messages_in_flight)),
      progress_(total_ == 0 ? Progress::done : Progress::working) {}

std::int64_t Requester::position_of(std::uint32_t psn) const {
  const auto oldest = qp_->own.first_psn + static_cast<std::uint32_t>(acknowledged_);
  return acknowledged_ + psn_distance(psn, oldest);
}

std::int64_t Requester::message_start(std::int64_t position) const {
  return position - position % per_message_;
}

std::int64_t Requester::window() {
  if (is_read()) return most_psns_in_flight;
  const std::int64_t fixed = settings_->packets_in_flight;
  return std::min(limiter_->window(), fixed > 0 ? fixed : most_psns_in_flight);
}

Time Requester::ready_at() {
  if (progress_ != Progress::working) return never;
  if (settings_->halts_on_nak && recovery_at_ != never) return never;
  if (resend_ == none) {
    if (next_ >= total_ || next_ >= message_start(acknowledged_) + depth_ * per_message_)
      return never;
    // A full window with no ACK owed would never open, so then one more packet asks for an ACK.
    if (next_ - acknowledged_ >= window() && requested_ > acknowledged_)
      return limiter_->next_timer();
  }
  return std::max(held_until_, limiter_->ready_at());
}

Packet Requester::make_packet(std::int64_t position) const {
  const std::int64_t index = position % per_message_;
  const std::uint64_t offset = static_cast<std::uint64_t>(index) * qp_->mtu;
  const std::uint64_t left = qp_->message_bytes - offset;
  Packet packet;
  packet.psn = qp_->own.first_psn + static_cast<std::uint32_t>(position);
  packet.address = qp_->peer.address + offset;
  packet.rkey = qp_->peer.rkey;
  packet.length = static_cast<std::uint32_t>(left);
  if (is_read()) {
    packet.opcode = opcode::read_request;
    packet.ack_request = true;
    return packet;
  }
  const bool is_last = index + 1 == per_message_;
  const std::int64_t interval = settings_->ack_request_interval;
  const Operation operation = qp_->verb == Verb::send ? Operation::send : Operation::write;
  packet.opcode = data_opcode(operation, index == 0, is_last);
  packet.payload = static_cast<std::uint32_t>(std::min<std::uint64_t>(left, qp_->mtu));
  packet.ack_request = is_last || (interval > 0 && (index + 1) % interval == 0);
  return packet;
}

Packet Requester::next_packet() {
  const bool is_selective = resend_ != none;
  const std::int64_t position = is_selective ? resend_ : next_;
  const std::int64_t end = is_read() ? message_start(position) + per_message_ : position + 1;
  resend_ = none;
  if (!is_selective) next_ = end;
  unsent_ = std::max(unsent_, end);

  Packet packet = make_packet(position);
  const bool fills_window = requested_ <= acknowledged_ && end - acknowledged_ >= window();
  if (is_selective || fills_window) packet.ack_request = true;
  if (!packet.ack_request || end <= acknowledged_) return packet;
  requested_ = std::max(requested_, end);
  if (deadline_ == never) restart_timer();
  if (timed_ == none && !is_read()) {
    timed_ = position;
    timed_at_ = context_->now;
  }
  return packet;
}

void Requester::acknowledge_before(std::int64_t position) {
  if (position <= acknowledged_) return;
  acknowledged_ = position;
  const bool repeats_message = settings_->recovery == Recovery::go_back_0 && !is_read();
  next_ = std::max(next_, repeats_message ? message_start(position) : position);
  if (resend_ < position) resend_ = none;
  if (timed_ != none && timed_ < position) {
    limiter_->on_round_trip(context_->now - timed_at_);
    timed_ = none;
  }
  rnr_retries_ = 0;
  retry_policy_.on_progress();
  restart_timer();
  if (position == total_) progress_ = Progress::done;
}

void Requester::on_acknowledge(const Packet& packet) {
  const std::int64_t position = position_of(packet.psn);
  if (progress_ != Progress::working || position < acknowledged_ || position >= unsent_) return;
  // Only its responses complete a READ.
  const bool is_ack = packet.syndrome < syndrome::rnr;
  if (!is_read()) acknowledge_before(is_ack ? position + 1 : position);
  if (is_ack) return;
  if (packet.syndrome == syndrome::sequence_error)
    on_sequence_nak();
  else if ((packet.syndrome & 0xe0) == syndrome::rnr)
    on_rnr_nak(packet.syndrome & 0x1f);
  else
    fail();
}

void Requester::on_sequence_nak() {
  const bool is_pending = recovery_at_ != never;
  lost_ = acknowledged_;
  if (is_pending) return;
  if (retry_policy_.retry_after_nak())
    schedule_recovery(settings_->nak_reaction);
  else
    fail();
}

void Requester::on_rnr_nak(std::uint8_t timer_code) {
  if (rnr_retry_ != 7 && ++rnr_retries_ > rnr_retry_) {
    fail();
    return;
  }
  hold_until(context_->now + rnr_wait(timer_code));
  go_back();
}

void Requester::on_read_response(const Packet& packet) {
  const std::int64_t position = position_of(packet.psn);
  if (progress_ != Progress::working || !is_read() || position >= unsent_) return;
  if (position == acknowledged_) {
    is_recovering_read_ = false;
    acknowledge_before(position + 1);
  } else if (position > acknowledged_ && !is_recovering_read_) {
    is_recovering_read_ = true;
    if (settings_->notices_read_gaps && recovery_at_ == never)
      schedule_recovery(settings_->read_gap_reaction);
  }
}

/// The timer rests until the retransmission, so even a reaction slower than the timeout shows.
void Requester::schedule_recovery(Time reaction) {
  recovery_at_ = context_->now + context_->with_noise(reaction);
  deadline_ = never;
  timed_ = none;
  context_->events.push({.at = recovery_at_, .kind = Event::Kind::recovery, .qp = qp_->own.number});
}

void Requester::on_recovery_event() {
  recovery_at_ = never;
  // A packet that was sent behind the lost one would count the recovery in its round trip.
  timed_ = none;
  if (progress_ != Progress::working) return;
  if (!is_read()) limiter_->on_loss();
  const bool is_selective = settings_->recovery == Recovery::selective_repeat && !is_read() &&
                            (qp_->verb == Verb::write || settings_->selective_sends);
  if (!is_selective)
    go_back();
  else if (lost_ >= acknowledged_)
    resend_ = lost_;
  else
    restart_timer();
}

void Requester::go_back() {
  const bool repeats_message = settings_->recovery == Recovery::go_back_0 && !is_read();
  next_ = repeats_message ? message_start(acknowledged_) : acknowledged_;
  requested_ = acknowledged_;
  resend_ = timed_ = none;
  deadline_ = never;
}

void Requester::restart_timer() {
  const bool runs = requested_ > acknowledged_ && recovery_at_ == never;
  deadline_ = runs ? retry_policy_.deadline(unsent_ - acknowledged_) : never;
  if (deadline_ >= timer_event_at_) return;
  timer_event_at_ = deadline_;
  context_->events.push({.at = deadline_, .kind = Event::Kind::timeout, .qp = qp_->own.number});
}

void Requester::on_timeout_event() {
  if (context_->now < timer_event_at_) return;
  timer_event_at_ = never;
  if (deadline_ == never) return;
  if (deadline_ > context_->now) {
    timer_event_at_ = deadline_;
    context_->events.push({.at = deadline_, .kind = Event::Kind::timeout, .qp = qp_->own.number});
  } else if (retry_policy_.retry_after_timeout()) {
    go_back();
  } else {
    fail();
  }
}

void Requester::fail() {
  progress_ = Progress::failed;
  is_recovering_read_ = false;
  deadline_ = never;
}

}  // namespace independent_nic
