#pragma once

#include "roles/congestion_control.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// DCQCN's reaction point, by either of two sets of rules.
///
/// In the paper's (Zhu et al., SIGCOMM 2015), each cut raises alpha and restarts its decay, and
/// hyper increase waits for both the timer and the byte counter. In the other, which has NVIDIA's
/// parameters and the steps of HPCC's simulator, alpha moves on a grid that the first CNP starts,
/// and one additive step lies between the fast steps and the hyper ones.
class Dcqcn final : public CongestionControl {
 public:
  Dcqcn(const Personality& personality, Rate line_rate);

  bool hears(const Packet& answer) const override { return answer.is_cnp(); }
  void on_answer(Time time, const Packet& answer) override;
  bool counts_sent() const override {
    return tuning_.increase_bytes && next_increase_ != end_of_time;
  }
  void on_sent(Time time, const Packet& packet, Bytes wire_bytes) override;
  Time next_change() const override { return std::min(next_cut_, next_increase_); }
  void advance(Time time) override;
  Rate rate() const override;

  Rate target() const;
  double alpha() const { return alpha_; }

 private:
  void move_alpha(Time time);
  void cut(Time time);
  void increase();
  double target_step();

  bool paper_;
  DcqcnTuning tuning_;
  Duration cut_period_;
  Duration increase_period_;
  double cut_depth_;
  /// Rates are in bit/s.
  double additive_step_;
  double line_;
  double floor_;
  double current_;
  double target_;

  double alpha_;
  /// Empty until the first CNP.
  std::optional<Time> alpha_moved_;
  bool cnp_since_alpha_moved_ = false;
  std::optional<Time> last_cut_;
  Time next_cut_ = end_of_time;
  Time next_increase_ = end_of_time;

  /// Since the last cut.
  std::uint64_t timer_steps_ = 0;
  std::uint64_t byte_steps_ = 0;
  std::uint64_t hyper_steps_ = 0;
  Bytes counted_;
};

}  // namespace rocelab
