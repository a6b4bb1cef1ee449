#pragma once

#include <cstdint>
#include <memory>

#include "context.hpp"
#include "controller.hpp"
#include "pacer.hpp"

namespace independent_nic {

/// Holds the QPs of one rate scope to what congestion control and a slow restart allow. Its timers
/// run only when it is asked something, each for the moment at which it was due.
class Limiter {
 public:
  explicit Limiter(Context& context);

  /// When to ask again, if that is later than now. Otherwise a frame may start.
  Time ready_at();
  /// The congestion window in whole packets, which is huge if the controller limits a rate.
  std::int64_t window();
  /// When the limit may next change by itself.
  Time next_timer() const { return std::min(controller_->next_timer(), restart_step_at_); }

  void on_sent(double wire_bytes, std::int64_t payload);
  void on_cnp();
  void on_round_trip(Time rtt);
  /// Called when the retransmission after a NAK begins.
  void on_loss();

 private:
  void catch_up();
  void apply(Time time);
  void restart_slowly();

  Context* context_;
  const LimiterSettings* settings_;
  bool limits_window_;
  std::unique_ptr<Controller> controller_;
  Pacer pacer_;
  Time last_rtt_ = 0;
  Time last_sent_at_ = never;
  int restart_steps_left_ = 0;
  Time restart_step_at_ = never;
};

}  // namespace independent_nic
