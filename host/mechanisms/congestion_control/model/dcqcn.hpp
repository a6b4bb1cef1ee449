#pragma once

#include "mechanisms/congestion_control/parameters.hpp"
#include "traits/personality.hpp"
#include "transport/congestion_control.hpp"

namespace rocelab {

/// DCQCN's reaction point (the sender's side). A CNP cuts the current rate by a share that grows
/// with alpha, the estimate of congestion. Each increase then moves the rate halfway to a target
/// rate. The target stays put in fast recovery, and rises in additive and hyper increase.
///
/// There are two variants. In `dcqcn-paper` (Zhu et al., SIGCOMM 2015), each cut raises alpha and
/// restarts its decay timer, and hyper increase waits for both the timer and the byte counter.
/// `dcqcn` has NVIDIA's parameters and the steps of HPCC's simulator: alpha is updated periodically
/// from the first CNP on, and a single additive step lies between fast recovery and hyper increase.
class Dcqcn final : public CongestionControl {
 public:
  Dcqcn(const Personality& personality, Rate line_rate);

  bool reacts_to(const Packet& answer) const override { return answer.is_cnp(); }
  void on_answer(Time time, const Packet& answer) override;
  /// True if a byte counter is configured, and the rate is recovering from a cut.
  bool needs_sent_packets() const override {
    return parameters_.increase_bytes && next_increase_ != end_of_time;
  }
  void on_sent(Time time, const Packet& packet, Bytes wire_bytes) override;
  Time next_change() const override { return std::min(next_cut_, next_increase_); }
  void advance(Time time) override;
  Rate rate() const override;

  Rate target() const;
  double alpha() const { return alpha_; }

 private:
  void update_alpha(Time time);
  void cut(Time time);
  void increase();
  double target_step();

  RateControlParameters parameters_;
  bool is_paper_variant_;
  Duration cut_period_;
  Duration increase_period_;
  /// The fraction of the rate that a cut removes when alpha is 1.
  double cut_depth_;
  /// Rates are in bit/s.
  double additive_step_;
  double line_rate_;
  double min_rate_;
  double current_rate_;
  double target_rate_;

  double alpha_;
  /// When alpha was last updated. Empty until the first CNP.
  std::optional<Time> alpha_time_;
  /// Whether a CNP has arrived since then. The paper's variant does not use this.
  bool cnp_seen_ = false;
  std::optional<Time> last_cut_;
  /// A CNP that arrives within `cut_period_` of the last cut has its own cut deferred to this time.
  /// It is `end_of_time` if no cut is waiting.
  Time next_cut_ = end_of_time;
  Time next_increase_ = end_of_time;

  /// The increases since the last cut that the timer caused.
  std::uint64_t timer_steps_ = 0;
  /// The increases since the last cut that the byte counter caused.
  std::uint64_t byte_steps_ = 0;
  /// The hyper increases since the last cut.
  std::uint64_t hyper_steps_ = 0;
  /// The bytes sent towards the byte counter's next increase. A cut resets it.
  Bytes byte_counter_;
};

}  // namespace rocelab
