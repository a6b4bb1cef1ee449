#pragma once

#include "mechanisms/congestion_signals/controller_kind.hpp"
#include "mechanisms/congestion_signals/parameters.hpp"
#include "transport/congestion_control.hpp"

namespace rocelab {

/// Limits a window for any set of signals. The window starts at its largest, and grows by a step in
/// each round trip. Each signal cuts it in its own way:
///
/// - A CNP cuts it as DCTCP does, by a share that grows with alpha. CNPs do not tell how many
///   packets were marked, so alpha is the smoothed share of round trips that had a CNP.
/// - A round-trip time above a target cuts it as Swift does, by a share that grows with the excess.
///   The target is longer for a small window, which lets the smaller of two flows catch up.
/// - A loss cuts it by a fixed share.
///
/// CNPs and delay cut at most once in a round trip. As in TCP, a cut starts from the packets in
/// flight if those are fewer than the window, since cutting an unused window would slow nothing.
class CongestionWindow final : public CongestionControl {
 public:
  CongestionWindow(const Personality& sender, Rate line_rate);

  bool reacts_to(const Packet& answer) const override { return kind_.cnp && answer.is_cnp(); }
  void on_answer(Time time, const Packet& answer) override;
  bool needs_sent_packets() const override { return false; }
  void on_sent(Time /*time*/, const Packet& /*packet*/, Bytes /*wire_bytes*/) override {}
  bool needs_acks() const override { return true; }
  void on_ack(Time time, const Ack& ack) override;
  void on_loss(Time time) override;
  Time next_change() const override { return end_of_time; }
  void advance(Time /*time*/) override {}
  Rate rate() const override { return line_rate_; }
  std::optional<double> window() const override { return window_; }

  double alpha() const { return alpha_; }
  /// Swift's target for the present window.
  Duration target_delay() const;

 private:
  void end_round(Time time);
  /// Multiplies the window by `factor`, but takes it no lower than `floor`.
  void cut(Time time, double factor, double floor);

  ControllerKind kind_;
  SignalParameters parameters_;
  Rate line_rate_;
  /// The share of the window that a CNP removes when alpha is 1.
  double cut_depth_;
  Duration cut_period_;

  double window_;
  double alpha_ = 1;
  std::optional<Time> last_cut_;
  /// Whether a packet that left after the last cut has been acknowledged.
  bool may_cut_ = true;

  /// A round ends with the ACK of a packet that left after it began.
  Time round_start_;
  bool round_had_cnp_ = false;
  /// The most packets in flight in this round, and in the one before.
  std::uint64_t peak_ = 0;
  std::uint64_t previous_peak_ = 0;
};

}  // namespace rocelab
