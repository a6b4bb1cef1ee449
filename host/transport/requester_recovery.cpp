// How a requester's QP recovers from NAKs, lost responses and timeouts.

#include <fmt/core.h>

#include "transport/requester_qp.hpp"

namespace rocelab {

void Requester::Qp::on_progress(Time time) {
  retries_spent_ = rnr_retries_spent_ = 0;
  backoff_ = 1;
  set_recovering(false);
  ack_timer_.clear();
  if (outstanding() && train_) start_timer(time);
}

/// Starts loss recovery if needed, for an answer whose PSN is still unacknowledged. `progress` says
/// that the answer acknowledged new packets, in which case a NAK costs no retry.
void Requester::Qp::recover(const Packet& answer, Time time, bool progress) {
  const bool naks_oldest = answer.kind() == PacketKind::nak && acknowledged_.is_next(answer.psn);
  if (naks_oldest && answer.aeth.is_rnr_nak()) {
    wait_for_receiver(time + answer.aeth.rnr_wait());
  } else if (naks_oldest && answer.is_sequence_nak()) {
    on_sequence_nak(time, progress);
  } else if (const std::optional<Duration> reaction = owner_.read_gap_reaction_;
             reaction && needs_response(current().train.verb) && !recovering_ &&
             spend_retry_on_nak()) {
    // An implied NAK: an answer to a later request means that a response was lost. Every answer
    // after it implies the same, so react only once until the missing response arrives.
    request_again(time, *reaction);
  }
}

void Requester::Qp::on_sequence_nak(Time time, bool progress) {
  const std::optional<Duration> reaction = behaviour().nak_reaction.wanted;
  if (!reaction || !(progress || spend_retry_on_nak())) return;
  if (needs_response(current().train.verb)) {
    request_again(time, *reaction);
    return;
  }
  loss_unreported_ = true;
  if (flight_) flight_->discard_timings();
  if (current().train.rewind_on_nak) {
    // The engine's reflex is already retransmitting. The timer restarts with the first
    // retransmitted packet that requests an ACK.
    awaited_end_ = static_cast<std::int64_t>(acknowledged_.count());
    ack_timer_.clear();
    return;
  }
  const Time at =
      std::max(time + owner_.jitter_.on(*reaction, Delay::nak_reaction), time + port_.round_trip());
  if (behaviour().selective_repeat) {
    retransmit_one(at);
  } else {
    ack_timer_.clear();
    schedule_resume(at);
  }
}

void Requester::Qp::set_recovering(bool recovering) {
  if (std::exchange(recovering_, recovering) == recovering) return;
  recovering ? ++owner_.recovering_qps_ : --owner_.recovering_qps_;
}

/// Retransmits from the first missing response, `reaction` after `time`.
void Requester::Qp::request_again(Time time, Duration reaction) {
  const bool starts_recovery = !recovering_;
  set_recovering(true);
  schedule_resume(time + owner_.jitter_.on(reaction, Delay::read_gap_reaction));
  if (starts_recovery) owner_.stall_other_qps(time);
}

/// Waits after an RNR NAK. The train is stopped, so that a sequence NAK cannot restart it early.
void Requester::Qp::wait_for_receiver(Time until) {
  const std::optional<std::uint32_t> limit = behaviour().rnr_retries;
  if (limit && rnr_retries_spent_++ >= *limit) {
    fail(fmt::format("the receiver was still not ready for packet {} after {} RNR retries",
                     acknowledged_.count(), *limit));
    return;
  }
  stop_train(port_.clock().now());
  schedule_resume(until);
}

void Requester::Qp::go_back_now() {
  end_retransmit();
  resume_timer_.clear();
  resume_at_ = port_.earliest(/*commands=*/1);
  resume();
}

/// Selective repeat: retransmits only the oldest unacknowledged packet, while the main train goes
/// on. The engine sends only whole trains, so this starts a very slow train at that packet.
/// `on_sent` stops the train once the packet has left.
void Requester::Qp::retransmit_one(Time at) {
  end_retransmit();
  if (!port_.has_room_for_train()) {
    schedule_resume(at);
    return;
  }
  const std::uint64_t offset = acknowledged_.count() % current().packets_per_message;
  Train single = current().train;
  single.first_psn = single.first_psn + (acknowledged_.count() - offset);
  single.messages = 1;
  single.window = single.depth = std::nullopt;
  single.ack_every = 1;
  // The rewind must reach the engine before the train starts.
  single.start = std::max(at, port_.earliest(/*commands=*/2));
  single.pace = Train::longest_gap;
  const TrainId id = port_.start(single);
  retransmit_ = {id, single.first_psn + offset};
  port_.rewind(id, offset, port_.clock().now());
}

void Requester::Qp::end_retransmit() {
  if (const auto retransmit = std::exchange(retransmit_, std::nullopt))
    port_.stop(retransmit->first, port_.clock().now());
}

/// After a timeout, a selective sender retransmits its oldest packet, and this function handles the
/// ACK. If packets from before the timeout are still unacknowledged, the first of them is lost too.
/// An ACK that covers only the retransmitted packet suggests a receiver that drops everything past
/// a gap, so the sender then goes back. Otherwise it retransmits the next missing packet alone.
void Requester::Qp::continue_repair() {
  const std::optional<Repair> repair = std::exchange(repair_, std::nullopt);
  const std::uint64_t missing = acknowledged_.count();
  if (!repair || std::cmp_greater_equal(missing, repair->end)) return;
  if (missing == repair->packet + 1) {
    go_back_now();
    return;
  }
  repair_ = {missing, repair->end};
  retransmit_one(port_.clock().now());
}

void Requester::Qp::start_timer(Time from) {
  const RetryPlan& plan = retry_plan_;
  const bool is_last = plan.retries && retries_spent_ >= *plan.retries;
  const std::optional<double> factor = is_last ? plan.last_factor : 1.0;
  if (!plan.first_timeout || !factor) return;
  // The cap keeps picoseconds from overflowing.
  const auto timeout = std::min<std::chrono::duration<double, std::pico>>(
      *plan.first_timeout * backoff_ * *factor, 240h);
  expiry_ = from + owner_.jitter_.on(std::chrono::round<Duration>(timeout));
  ack_timer_.set(expiry_);
}

void Requester::Qp::on_timeout() {
  // The request may have left later than its timestamp says, so allow for that lag.
  const Time deadline = expiry_ + (owner_.lag_ ? owner_.lag_() : Duration::zero());
  if (deadline > port_.clock().now()) {
    ack_timer_.set(deadline);
    return;
  }
  ++status.timeouts;
  backoff_ *= retry_plan_.backoff;
  const bool is_first = retries_spent_ == 0;
  if (!spend_retry(retry_plan_.retries)) return;
  loss_unreported_ = true;
  // A lone packet draws no answer if it is a duplicate and the receiver ignores those. So it is
  // tried only once, and only if a retry is left with which to go back.
  if (behaviour().selective_repeat && !needs_response(current().train.verb) && is_first &&
      retry_plan_.retries != 1) {
    repair_ = {acknowledged_.count(), awaited_end_};
    retransmit_one(port_.clock().now());
  } else {
    go_back_now();
  }
}

bool Requester::Qp::spend_retry(std::optional<std::int64_t> limit) {
  if (const std::int64_t spent = retries_spent_++; !limit || spent < *limit) return true;
  fail(fmt::format("packet {} was still unacknowledged after {} retries", acknowledged_.count(),
                   *limit));
  return false;
}

/// NAKs and timeouts share one count of retries. An adaptive timeout may have raised its limit.
bool Requester::Qp::spend_retry_on_nak() {
  const std::optional<std::int64_t> limit = behaviour().retry_count;
  return spend_retry(limit ? std::max(limit, retry_plan_.retries) : limit);
}

}  // namespace rocelab
