#pragma once

#include "mechanisms/congestion_signals/parameters.hpp"
#include "transport/congestion_control.hpp"

namespace rocelab {

/// TIMELY (Mittal et al., SIGCOMM 2015), which sets a rate from round-trip times (RTTs), once in
/// each round trip. Below a low threshold the rate rises, and above a high one it is cut. Between
/// them it follows the gradient: it rises while the RTT falls or holds, and is cut as the RTT
/// grows.
class Timely {
 public:
  Timely(const SignalParameters& parameters, Rate line_rate);

  void on_sample(Time time, const CongestionControl::RttSample& sample);
  Rate rate() const;

 private:
  void increase();
  /// `excess` is the gradient, or the share of the RTT that is above the high threshold.
  void cut(double excess);

  SignalParameters parameters_;
  /// Rates are in bit/s. The rate never falls below one step.
  double line_rate_;
  double step_;
  double rate_;
  /// When the rate was last updated, and from which RTT.
  Time updated_;
  std::optional<Duration> previous_rtt_;
  /// The smoothed change of the RTT, in units of SignalParameters::timely_min_rtt.
  double gradient_ = 0;
  std::uint64_t increases_in_a_row_ = 0;
};

}  // namespace rocelab
