#include "mechanisms/congestion_signals/model/timely.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {

Timely::Timely(const SignalParameters& parameters, Rate line_rate)
    : parameters_(parameters),
      line_rate_(static_cast<double>(line_rate.bits_per_second)),
      step_(parameters.timely_step ? static_cast<double>(parameters.timely_step->bits_per_second)
                                   : line_rate_ / 1000),
      rate_(line_rate_) {}

Rate Timely::rate() const { return {static_cast<std::uint64_t>(std::llround(rate_))}; }

void Timely::on_sample(Time time, const CongestionControl::RttSample& sample) {
  // A packet that left before the last update cannot show its effect.
  if (sample.sent < updated_) return;
  updated_ = time;
  const std::chrono::duration<double> rtt = sample.rtt;
  const double change = (rtt - previous_rtt_.value_or(sample.rtt)) / parameters_.timely_min_rtt;
  previous_rtt_ = sample.rtt;
  gradient_ += parameters_.timely_gain * (change - gradient_);

  if (sample.rtt > parameters_.timely_high) {
    cut(1 - parameters_.timely_high / rtt);
  } else if (sample.rtt < parameters_.timely_low || gradient_ <= 0) {
    increase();
  } else {
    cut(gradient_);
  }
}

void Timely::increase() {
  // Hyperactive increase: after five increases in a row, each is five steps.
  constexpr std::uint64_t hyperactive = 5;
  const double steps = increases_in_a_row_++ < hyperactive ? 1 : hyperactive;
  rate_ = std::min(rate_ + steps * step_, line_rate_);
}

void Timely::cut(double excess) {
  increases_in_a_row_ = 0;
  const double removed = std::min(parameters_.delay_beta * excess, parameters_.delay_max_cut);
  rate_ = std::min(std::max(rate_ * (1 - removed), step_), line_rate_);
}

}  // namespace rocelab
