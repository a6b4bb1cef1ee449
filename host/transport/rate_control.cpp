#include "transport/rate_control.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {

std::unique_ptr<RateControl> RateControl::make(Port& port, const NicBehaviour& behaviour,
                                               Jitter& jitter, OnChange on_change) {
  if (!behaviour.make_congestion_control) return {};
  const std::optional<Duration> reaction = behaviour.cnp_reaction.on(port);
  return std::make_unique<RateControl>(port, behaviour.make_congestion_control(port.rate()),
                                       reaction, jitter, std::move(on_change));
}

RateControl::RateControl(Port& port, std::unique_ptr<CongestionControl> algorithm,
                         std::optional<Duration> reaction, Jitter& jitter, OnChange on_change)
    : port_(port),
      algorithm_(std::move(algorithm)),
      needs_sent_packets_(algorithm_->needs_sent_packets()),
      reaction_(reaction),
      lead_(port.round_trip()),
      jitter_(jitter),
      on_change_(std::move(on_change)),
      timer_(port.clock(), [this] { step(); }),
      rate_(algorithm_->rate()),
      window_(algorithm_->window()) {}

void RateControl::on_record(const Record& record, const Packet& packet) {
  if (record.sent()) {
    if (!needs_sent_packets_) return;
    // A rate change for this packet can reach the wire one round trip later.
    advance_towards(record.first_bit + lead_);
    algorithm_->on_sent(time_, packet, {ethernet::wire_bytes(record.length)});
    publish();
  } else if (reaction_ && algorithm_->reacts_to(packet)) {
    answers_.emplace_back(record.last_bit + jitter_.on(*reaction_, Delay::cnp_reaction), packet);
    timer_.set(next_step() - lead_);
  }
}

void RateControl::on_ack(const CongestionControl::Ack& ack) {
  advance_towards(port_.earliest(/*commands=*/0));
  algorithm_->on_ack(time_, ack);
  publish();
}

void RateControl::on_loss() {
  advance_towards(port_.earliest(/*commands=*/0));
  algorithm_->on_loss(time_);
  publish();
}

void RateControl::advance_towards(Time time) {
  time_ = std::max(time_, std::min(time, next_step()));
  algorithm_->advance(time_);
}

Time RateControl::next_step() const {
  return std::min(algorithm_->next_change(),
                  answers_.empty() ? end_of_time : answers_.front().first);
}

void RateControl::step() {
  if (next_step() == end_of_time) return;
  time_ = std::max(time_, next_step());
  algorithm_->advance(time_);
  for (; !answers_.empty() && answers_.front().first <= time_; answers_.pop_front())
    algorithm_->on_answer(time_, answers_.front().second);
  publish();
}

/// Schedules the next step, and reports any change of the rate or the window.
void RateControl::publish() {
  needs_sent_packets_ = algorithm_->needs_sent_packets();
  if (const Time next = next_step(); next != end_of_time) {
    timer_.set(next - lead_);
  } else {
    timer_.clear();
  }
  const Rate rate = algorithm_->rate();
  const std::optional<double> window = algorithm_->window();
  if (rate == rate_ && window == window_) return;
  rate_ = rate;
  window_ = window;
  on_change_(rate_, time_);
}

}  // namespace rocelab
