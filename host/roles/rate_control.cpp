#include "roles/rate_control.hpp"

#include "roles/aimd.hpp"
#include "roles/dcqcn.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {

std::unique_ptr<RateControl> RateControl::make(Port& port, const Personality& personality,
                                               Jitter& jitter, Change change) {
  if (personality.tuning.algorithm == Algorithm::none) return {};
  const std::optional<Duration> reaction =
      personality.host_reaction(Trait::sender_cnp_reaction, port.round_trip());
  if (!reaction) return {};
  std::unique_ptr<CongestionControl> algorithm;
  if (personality.tuning.algorithm == Algorithm::aimd) {
    algorithm = std::make_unique<Aimd>(personality, port.rate());
  } else {
    algorithm = std::make_unique<Dcqcn>(personality, port.rate());
  }
  return std::make_unique<RateControl>(port, std::move(algorithm), *reaction, jitter,
                                       std::move(change));
}

RateControl::RateControl(Port& port, std::unique_ptr<CongestionControl> algorithm,
                         Duration reaction, Jitter& jitter, Change change)
    : algorithm_(std::move(algorithm)),
      counts_sent_(algorithm_->counts_sent()),
      reaction_(reaction),
      lead_(port.round_trip()),
      jitter_(jitter),
      change_(std::move(change)),
      timer_(port.clock(), [this] { step(); }),
      rate_(algorithm_->rate()) {}

void RateControl::take(const Record& record, const Packet& packet) {
  if (record.sent()) {
    if (!counts_sent_) return;
    time_ = std::max(time_, std::min(record.first_bit + lead_, next_step()));
    algorithm_->advance(time_);
    algorithm_->on_sent(time_, packet, {ethernet::wire_bytes(record.length)});
    publish();
  } else if (algorithm_->hears(packet)) {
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

void RateControl::publish() {
  counts_sent_ = algorithm_->counts_sent();
  if (const Time next = next_step(); next != end_of_time) {
    timer_.set(next - lead_);
  } else {
    timer_.clear();
  }
  if (std::exchange(rate_, algorithm_->rate()) != algorithm_->rate()) change_(rate_, time_);
}

}  // namespace rocelab
