#pragma once

#include <algorithm>

#include "mechanisms/congestion_control/traits.hpp"
#include "traits/personality.hpp"
#include "transport/congestion_control.hpp"

namespace rocelab {

/// Additive increase, multiplicative decrease. A CNP multiplies the rate by `first_cut`, at most
/// once in each `cut_period`. Each `increase_period` then adds 1/32 of the line rate.
class Aimd final : public CongestionControl {
 public:
  Aimd(const Personality& personality, Rate line_rate)
      : cut_factor_(personality.at<Share>(trait::sender_first_cut).value),
        cut_period_(personality.at<Duration>(trait::sender_cut_period)),
        increase_period_(personality.at<Duration>(trait::sender_increase_period)),
        min_rate_(std::min(line_rate, personality.at<Rate>(trait::sender_min_rate))),
        line_rate_(line_rate),
        rate_(line_rate) {}

  bool reacts_to(const Packet& answer) const override { return answer.is_cnp(); }
  void on_answer(Time time, const Packet& /*answer*/) override {
    if (time < earliest_next_cut_) return;
    const double reduced = static_cast<double>(rate_.bits_per_second) * cut_factor_;
    rate_ = std::max(min_rate_, Rate{static_cast<std::uint64_t>(reduced)});
    earliest_next_cut_ = time + cut_period_;
    next_increase_ = time + increase_period_;
  }
  bool needs_sent_packets() const override { return false; }
  void on_sent(Time /*time*/, const Packet& /*packet*/, Bytes /*wire_bytes*/) override {}
  Time next_change() const override { return rate_ < line_rate_ ? next_increase_ : end_of_time; }
  void advance(Time time) override {
    for (; next_change() <= time; next_increase_ += increase_period_)
      rate_ = std::min(line_rate_, Rate{rate_.bits_per_second + line_rate_.bits_per_second / 32});
  }
  Rate rate() const override { return rate_; }

 private:
  double cut_factor_;
  Duration cut_period_;
  Duration increase_period_;
  Rate min_rate_;
  Rate line_rate_;
  Rate rate_;
  Time earliest_next_cut_;
  Time next_increase_;
};

}  // namespace rocelab
