// How a requester's QP feeds its congestion control, and obeys the rate and the window.

#include "transport/requester_qp.hpp"

namespace rocelab {

void Requester::Qp::on_shared_cnp(const Record& record, const Packet& cnp) {
  if (rate_control_) rate_control_->on_record(record, cnp);
}

std::optional<Demand> Requester::Qp::demand() const {
  if (posted_.empty()) return {};
  return Demand{priority_, std::min(current().mean_rate,
                                    rate_control_ ? rate_control_->rate() : port_.rate())};
}

void Requester::Qp::limit_to(Rate limit, Time at) {
  if (std::exchange(rate_share_, limit) != limit) repace(at);
}

bool Requester::Qp::feeds_back(const Train& train) const {
  return flight_ && reliable_ && !needs_response(train.verb);
}

bool Requester::Qp::has_congestion_window(const Train& train) const {
  return feeds_back(train) && rate_control_->window();
}

Pace Requester::Qp::pace() const {
  Rate allowed = rate_control_ ? std::min(rate_control_->rate(), rate_share_) : rate_share_;
  if (has_congestion_window(current().train)) allowed = std::min(allowed, window_rate_);
  return allowed < current().mean_rate ? Pace(allowed) : current().train.pace;
}

void Requester::Qp::repace(Time at) {
  if (gate_) {
    pace_window();
    gate_->limit(pace(), room_in_window(), at);
  } else if (train_) {
    port_.repace(*train_, pace(), at);
  }
}

/// Gives a train that has just been started a SendGate, if it needs one.
void Requester::Qp::open_gate(TrainId id, const Train& train) {
  const bool windowed = has_congestion_window(train);
  const std::optional<Bytes> burst = windowed ? std::nullopt : behaviour().pacing_burst;
  if (!windowed && (!burst || needs_response(train.verb))) return;
  const TrainShape shape(train, port_.connection(train.connection), port_.rate());
  gate_ = std::make_unique<SendGate>(port_, id, shape, train.pace, burst);
  repace(port_.clock().now());
}

/// Returns a number of consecutive packets that is sure to include one with AckReq.
std::uint32_t Requester::Qp::ack_spacing() const {
  const std::uint32_t message = current().packets_per_message;
  return std::min({message, current().train.ack_every.value_or(message),
                   behaviour().ack_request_interval.value_or(message)});
}

/// Returns how many more packets the congestion window admits, if there is one. The QP never stops
/// before it has requested an ACK, which would be a deadlock. A host with a round trip to its
/// engine is too late to stop at the window's edge, so it relies on `pace_window`, and stops only
/// at twice the window.
std::optional<std::int64_t> Requester::Qp::room_in_window() const {
  if (!has_congestion_window(current().train)) return {};
  const auto window = static_cast<std::int64_t>(rate_control_->window().value_or(0));
  const std::int64_t slack = port_.round_trip() > Duration::zero() ? 2 : 1;
  return slack * std::max<std::int64_t>(window, ack_spacing()) - flight_->in_flight();
}

/// Where `room_in_window` admits more than the window, the QP is paced at one window for each round
/// trip. Swift does the same with a window of less than one packet.
void Requester::Qp::pace_window() {
  if (!has_congestion_window(current().train)) return;
  const double window = rate_control_->window().value_or(0);
  const std::optional<Duration> rtt = flight_->smoothed_rtt();
  if (!rtt || (port_.round_trip() == Duration::zero() && window >= ack_spacing())) {
    window_rate_ = port_.rate();
    return;
  }
  const std::size_t frame = current().frame_bytes;
  const Rate one_packet = Rate::of({frame}, *rtt + port_.rate().time_of(frame));
  constexpr double lowest_bps = 1e6;
  const double wanted =
      std::max(window * static_cast<double>(one_packet.bits_per_second), lowest_bps);
  // Each change is a command to the engine, which could not take one for every ACK.
  constexpr double least_change = 1.0 / 16;
  const auto present = static_cast<double>(window_rate_.bits_per_second);
  if (wanted >= static_cast<double>(port_.rate().bits_per_second)) {
    window_rate_ = port_.rate();
  } else if (std::abs(wanted - present) > least_change * present) {
    window_rate_ = {static_cast<std::uint64_t>(wanted)};
  }
}

/// `by_main_train` is false for a selective retransmission.
void Requester::Qp::report_sent(const Record& record, const Packet& packet, bool by_main_train) {
  if (gate_ && by_main_train) gate_->on_sent(record);
  if (feeds_back(current().train)) {
    const std::int64_t index = acknowledged_.index_of(packet.psn);
    const bool is_retransmission = flight_->on_sent(index, packet.ack_request, record.last_bit);
    if (by_main_train) flight_->continue_from(index + 1);
    // The cut waits for the retransmission, so that it does not lengthen the reaction to the NAK.
    if (is_retransmission && std::exchange(loss_unreported_, false)) rate_control_->on_loss();
  }
  if (gate_) repace(port_.clock().now());
}

void Requester::Qp::report_progress(const Packet& answer, Time time) {
  if (!feeds_back(current().train)) return;
  if (!answer.is_ack()) flight_->discard_timings();
  rate_control_->on_ack(flight_->on_progress(acknowledged_.count(), time));
  if (gate_) repace(port_.clock().now());
}

}  // namespace rocelab
