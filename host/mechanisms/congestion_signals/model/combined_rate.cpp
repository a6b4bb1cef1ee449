#include "mechanisms/congestion_signals/model/combined_rate.hpp"

#include <algorithm>

namespace rocelab {

CombinedRate::CombinedRate(ControllerKind kind, std::unique_ptr<CongestionControl> by_cnps,
                           const SignalParameters& parameters, Rate line_rate)
    : by_cnps_(std::move(by_cnps)),
      loss_increase_period_(parameters.loss_increase_period),
      line_rate_(line_rate),
      rate_after_loss_(line_rate) {
  if (kind.delay) by_delay_.emplace(parameters, line_rate);
  if (kind.loss) loss_cut_ = parameters.loss_cut;
}

void CombinedRate::on_ack(Time time, const Ack& ack) {
  if (by_delay_ && ack.sample) by_delay_->on_sample(time, *ack.sample);
}

void CombinedRate::on_loss(Time time) {
  if (!loss_cut_) return;
  const Rate lowest{line_rate_.bits_per_second / 1000};
  const double kept = static_cast<double>(rate().bits_per_second) * *loss_cut_;
  rate_after_loss_ = std::max(Rate{static_cast<std::uint64_t>(kept)}, lowest);
  next_increase_ = time + loss_increase_period_;
}

Time CombinedRate::next_change() const {
  return by_cnps_ ? std::min(by_cnps_->next_change(), next_increase_) : next_increase_;
}

void CombinedRate::advance(Time time) {
  if (by_cnps_) by_cnps_->advance(time);
  while (next_increase_ <= time) {
    rate_after_loss_.bits_per_second += line_rate_.bits_per_second / 32;
    next_increase_ =
        rate_after_loss_ < line_rate_ ? next_increase_ + loss_increase_period_ : end_of_time;
  }
}

Rate CombinedRate::rate() const {
  return std::min({line_rate_, rate_after_loss_, by_cnps_ ? by_cnps_->rate() : line_rate_,
                   by_delay_ ? by_delay_->rate() : line_rate_});
}

}  // namespace rocelab
