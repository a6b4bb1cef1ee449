#pragma once

#include <algorithm>

#include "roles/congestion_control.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// Cuts to `first_cut` of its rate, at most once in each `cut_period`, and adds a thirty-second of
/// the line rate in each `increase_period`.
class Aimd final : public CongestionControl {
 public:
  Aimd(const Personality& personality, Rate line_rate)
      : share_left_(personality.at<Share>(Trait::sender_first_cut).value),
        cut_period_(personality.at<Duration>(Trait::sender_cut_period)),
        increase_period_(personality.at<Duration>(Trait::sender_increase_period)),
        floor_(std::min(line_rate, personality.at<Rate>(Trait::sender_min_rate))),
        line_(line_rate),
        rate_(line_rate) {}

  bool hears(const Packet& answer) const override { return answer.is_cnp(); }
  void on_answer(Time time, const Packet& /*answer*/) override {
    if (time < next_cut_) return;
    const double left = static_cast<double>(rate_.bits_per_second) * share_left_;
    rate_ = std::max(floor_, Rate{static_cast<std::uint64_t>(left)});
    next_cut_ = time + cut_period_;
    next_increase_ = time + increase_period_;
  }
  bool counts_sent() const override { return false; }
  void on_sent(Time /*time*/, const Packet& /*packet*/, Bytes /*wire_bytes*/) override {}
  Time next_change() const override { return rate_ < line_ ? next_increase_ : end_of_time; }
  void advance(Time time) override {
    for (; next_change() <= time; next_increase_ += increase_period_)
      rate_ = std::min(line_, Rate{rate_.bits_per_second + line_.bits_per_second / 32});
  }
  Rate rate() const override { return rate_; }

 private:
  double share_left_;
  Duration cut_period_;
  Duration increase_period_;
  Rate floor_;
  Rate line_;
  Rate rate_;
  Time next_cut_;
  Time next_increase_;
};

}  // namespace rocelab
