#include "transport/rate_control.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {

std::unique_ptr<RateControl> RateControl::make(Port& port, const NicBehaviour& behaviour,
                                               Jitter& jitter, OnChange on_change) {
  if (!behaviour.make_congestion_control) return {};
  const std::optional<Duration> reaction = behaviour.cnp_reaction.on(port);
  if (!reaction) return {};
  return std::make_unique<RateControl>(port, behaviour.make_congestion_control(port.rate()),
                                       *reaction, jitter, std::move(on_change));
}

RateControl::RateControl(Port& port, std::unique_ptr<CongestionControl> algorithm,
                         Duration reaction, Jitter& jitter, OnChange on_change)
    : algorithm_(std::move(algorithm)),
      needs_sent_packets_(algorithm_->needs_sent_packets()),
      reaction_(reaction),
      lead_(port.round_trip()),
      jitter_(jitter),
      on_change_(std::move(on_change)),
      timer_(port.clock(), [this] { step(); }),
      rate_(algorithm_->rate()) {}

void RateControl::on_record(const Record& record, const Packet& packet) {
  if (record.sent()) {
    if (!needs_sent_packets_) return;
    // A rate change for this packet can reach the wire one round trip later. Move the algorithm to
    // that time, but not past the algorithm's next timer or pending answer.
    time_ = std::max(time_, std::min(record.first_bit + lead_, next_step()));
    algorithm_->advance(time_);
    algorithm_->on_sent(time_, packet, {ethernet::wire_bytes(record.length)});
    publish();
  } else if (algorithm_->reacts_to(packet)) {
    answers_.emplace_back(record.last_bit + jitter_.on(reaction_), packet);
    timer_.set(next_step() - lead_);
  }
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

/// Schedules the next step, and reports the rate if it has changed.
void RateControl::publish() {
  needs_sent_packets_ = algorithm_->needs_sent_packets();
  if (const Time next = next_step(); next != end_of_time) {
    timer_.set(next - lead_);
  } else {
    timer_.clear();
  }
  if (std::exchange(rate_, algorithm_->rate()) != algorithm_->rate()) on_change_(rate_, time_);
}

}  // namespace rocelab
