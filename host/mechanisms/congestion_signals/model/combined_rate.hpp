#pragma once

#include <memory>

#include "mechanisms/congestion_signals/controller_kind.hpp"
#include "mechanisms/congestion_signals/model/timely.hpp"

namespace rocelab {

/// Limits the rate for any set of signals. Each signal has a rate of its own, and the QP sends at
/// the lowest. CNPs drive an algorithm such as DCQCN, and delay drives TIMELY. A loss cuts the rate
/// that the QP has at that moment, and a timer then adds 1/32 of the line rate at a time.
class CombinedRate final : public CongestionControl {
 public:
  /// `by_cnps` is null if CNPs are not a signal.
  CombinedRate(ControllerKind kind, std::unique_ptr<CongestionControl> by_cnps,
               const SignalParameters& parameters, Rate line_rate);

  bool reacts_to(const Packet& answer) const override {
    return by_cnps_ && by_cnps_->reacts_to(answer);
  }
  void on_answer(Time time, const Packet& answer) override { by_cnps_->on_answer(time, answer); }
  bool needs_sent_packets() const override { return by_cnps_ && by_cnps_->needs_sent_packets(); }
  void on_sent(Time time, const Packet& packet, Bytes wire_bytes) override {
    by_cnps_->on_sent(time, packet, wire_bytes);
  }
  bool needs_acks() const override { return true; }
  void on_ack(Time time, const Ack& ack) override;
  void on_loss(Time time) override;
  Time next_change() const override;
  void advance(Time time) override;
  Rate rate() const override;

 private:
  std::unique_ptr<CongestionControl> by_cnps_;
  std::optional<Timely> by_delay_;
  /// Empty if loss is not a signal.
  std::optional<double> loss_cut_;
  Duration loss_increase_period_;
  Rate line_rate_;
  Rate rate_after_loss_;
  Time next_increase_ = end_of_time;
};

}  // namespace rocelab
