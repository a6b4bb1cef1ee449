// How a requester's QP runs the trains that are posted to it.

#include "transport/requester_qp.hpp"

#include <bit>

#include <fmt/core.h>

namespace rocelab {
namespace {

const char* name_of_fatal(const Aeth& aeth) {
  switch (aeth.syndrome) {
    case Aeth::invalid_request: return "invalid request";
    case Aeth::access_error: return "remote access error";
    default: return "remote operational error";
  }
}

}  // namespace

Requester::Qp::Qp(Requester& owner)
    : owner_(owner),
      port_(owner.port_),
      ack_timer_(port_.clock(), [this] { on_timeout(); }),
      resume_timer_(port_.clock(), [this] { resume(); }),
      rate_control_(RateControl::make(port_, owner.behaviour_, owner.jitter_,
                                      [this](Rate /*rate*/, Time at) {
                                        repace(at);
                                        owner_.share_line(at);
                                      })),
      rate_share_(port_.rate()),
      window_rate_(port_.rate()) {
  if (rate_control_ && rate_control_->needs_acks()) flight_ = std::make_unique<FlightTracker>();
  owner.qps_in_order_.push_back(this);
}

void Requester::Qp::post(Train train, unsigned timeout_code) {
  if (status.failure) return;
  const Connection& connection = port_.connection(train.connection);
  reliable_ = connection.service == Service::rc;
  mtu_ = connection.mtu;
  priority_ = connection.priority();
  peer = connection.route.destination;
  train.first_psn = next_psn_.value_or(train.first_psn);
  set_acknowledgement(train);
  const TrainShape shape(train, connection, port_.rate());
  next_psn_ = train.first_psn + shape.packets();
  if (behaviour().plan_retries) retry_plan_ = behaviour().plan_retries(timeout_code);
  posted_.push_back({std::move(train), shape.packets_per_message(), shape.mean_rate(),
                     shape.wire_bytes(/*position=*/0)});
  status.complete = false;
  if (posted_.size() > 1) return;
  ++owner_.active_qps_;
  owner_.share_line(port_.clock().now());
  begin_next_train();
}

/// Sets how the train requests ACKs, how much it leaves unacknowledged, and who handles its NAKs.
void Requester::Qp::set_acknowledgement(Train& train) {
  if (!reliable_) {
    train.window = train.depth = train.ack_every = std::nullopt;
    train.ack_last = train.rewind_on_nak = false;
    return;
  }
  const NicBehaviour& nic = behaviour();
  const bool host_recovers =
      needs_response(train.verb) || nic.selective_repeat || has_congestion_window(train);
  // This call only checks that the Port can keep the reaction time, and throws if not.
  if (host_recovers) nic.nak_reaction.on(port_);
  train.rewind_on_nak = !host_recovers && nic.nak_reaction.wanted;

  if (const auto limit = nic.messages_in_flight; limit && !train.window)
    train.depth = std::clamp(train.depth.value_or(*limit), 1U, std::max(*limit, 1U));
  if (const auto interval = nic.ack_request_interval; interval && std::has_single_bit(*interval))
    train.ack_every = std::min(*interval, train.ack_every.value_or(*interval));
}

void Requester::Qp::end(Time at) {
  if (posted_.empty()) return;
  stop_train(at);
  posted_.clear();
  --owner_.active_qps_;
  owner_.share_line(at);
}

void Requester::Qp::stall(Time until) {
  if (!train_ || recovering_) return;
  stop_train(port_.clock().now());
  schedule_resume(until);
}

void Requester::Qp::begin_next_train() {
  const Train& train = current().train;
  acknowledged_ = {train.verb, train.first_psn, train.messages * current().packets_per_message};
  if (flight_) flight_->restart();
  loss_unreported_ = false;
  sent_packets_ = 0;
  resume_at_ = train.start;
  resume();
}

void Requester::Qp::start_train() {
  const std::uint32_t packets = current().packets_per_message;
  const std::uint64_t resume_packet = resume_point();
  Train train = current().train;
  skipped_packets_ = resume_packet - resume_packet % packets;
  train.first_psn = train.first_psn + skipped_packets_;
  train.messages -= skipped_packets_ / packets;
  train.start = std::max(resume_at_, port_.clock().now());
  train.pace = pace();
  const TrainId id = port_.start(train);
  train_ = id;
  // Skip the message's acknowledged packets. A new train's window counts from its first packet,
  // so if the window is too short to reach the resume point, the whole message is sent again.
  const std::uint64_t offset = resume_packet - skipped_packets_;
  if (offset > 0 && offset < train.window.value_or(packets) && !needs_response(train.verb))
    port_.rewind(id, offset, port_.clock().now());
  open_gate(id, train);
}

void Requester::Qp::stop_train(Time at) {
  if (train_) port_.stop(*train_, at);
  train_.reset();
  gate_.reset();
  end_retransmit();
  repair_.reset();
  ack_timer_.clear();
  resume_timer_.clear();
  set_recovering(false);
}

void Requester::Qp::finish_train(Time time) {
  if (posted_.size() == 1) {
    status.complete = true;
    end(time);
    return;
  }
  stop_train(time);
  posted_.pop_front();
  begin_next_train();
}

void Requester::Qp::fail(std::string why) {
  status.failure = std::move(why);
  end(port_.clock().now());
}

std::uint64_t Requester::Qp::resume_point() const {
  const std::uint64_t packet = acknowledged_.count();
  const bool restarts_message = port_.reflexes().recovery == Recovery::go_back_0;
  return restarts_message ? packet - packet % current().packets_per_message : packet;
}

/// Schedules a retransmission for `time`. The rewind is sent only one round trip ahead, because
/// the engine applies changes in order, and a waiting one would block those of other QPs.
void Requester::Qp::schedule_resume(Time time) {
  resume_at_ = time;
  resume_timer_.set(time - port_.round_trip());
}

void Requester::Qp::resume() {
  awaited_end_ = static_cast<std::int64_t>(acknowledged_.count());
  ack_timer_.clear();
  repair_.reset();
  if (flight_) flight_->continue_from(static_cast<std::int64_t>(resume_point()));
  if (train_) {
    port_.rewind(*train_, resume_point() - skipped_packets_, resume_at_);
    if (gate_) repace(resume_at_);
  } else if (port_.has_room_for_train()) {
    start_train();
  } else {
    resume_timer_.set(port_.clock().now() + 1us);
  }
}

void Requester::Qp::on_record(const Record& record, const Packet& packet) {
  if (record.sent()) {
    if (!record.copy && !posted_.empty()) on_sent(record, packet);
  } else if (record.got_through()) {
    if (rate_control_) rate_control_->on_record(record, packet);
    if (!packet.is_cnp() && reliable_ && !posted_.empty()) on_answer(record, packet);
  }
}

void Requester::Qp::on_sent(const Record& record, const Packet& packet) {
  const bool is_selective = retransmit_ && retransmit_->second == packet.psn;
  if (is_selective) end_retransmit();
  if (flight_ || gate_) report_sent(record, packet, !is_selective);
  if (rate_control_) rate_control_->on_record(record, packet);
  if (!reliable_) {
    if (++sent_packets_ == current().train.messages * current().packets_per_message)
      finish_train(record.last_bit);
  } else if (packet.ack_request && train_) {
    // A packet that a rule dropped starts the timer too, since a sender cannot know of the loss.
    const std::uint32_t psns = psns_of(packet, mtu_);
    awaited_end_ = std::max(awaited_end_, acknowledged_.index_of(packet.psn) + psns);
    if (outstanding() && !ack_timer_.is_set()) start_timer(record.last_bit);
  }
}

void Requester::Qp::on_answer(const Record& record, const Packet& answer) {
  const Time time = record.last_bit;
  const bool progress = acknowledged_.take(answer);
  if (progress) on_progress(time);
  if (progress && flight_) report_progress(answer, time);
  if (progress && answer.kind() == PacketKind::response) owner_.responses_.notify(record);
  if (acknowledged_.all()) {
    finish_train(time);
  } else if (!acknowledged_.awaits(answer.psn)) {
    if (progress && repair_) continue_repair();
  } else if (answer.kind() == PacketKind::nak && answer.aeth.is_fatal()) {
    fail(fmt::format("the responder ended the QP with NAK {:#04x} ({}) for PSN {}",
                     answer.aeth.syndrome, name_of_fatal(answer.aeth), answer.psn.value()));
  } else if (train_) {
    recover(answer, time, progress);
  }
}

}  // namespace rocelab
