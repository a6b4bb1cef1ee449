#pragma once

#include <list>
#include <memory>

#include "transport/behaviour.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// Runs one QP's congestion control algorithm on a Port.
///
/// The algorithm's times are those at which changes show on the wire. A CNP therefore reaches the
/// algorithm one reaction time after it arrives. Each step is computed one host-to-engine round
/// trip early, so that the engine can apply the new rate on time.
class RateControl {
 public:
  /// Reports a change of the rate or of the window.
  using OnChange = std::function<void(Rate, Time at)>;

  /// Returns null if the NIC has no congestion control. Throws RunError if the Port is too slow for
  /// the stated reaction time. `jitter` must outlive the result.
  static std::unique_ptr<RateControl> make(Port& port, const NicBehaviour& behaviour,
                                           Jitter& jitter, OnChange on_change);

  /// An empty `reaction` means that CNPs are ignored.
  RateControl(Port& port, std::unique_ptr<CongestionControl> algorithm,
              std::optional<Duration> reaction, Jitter& jitter, OnChange on_change);

  /// Call this for each payload packet that the QP sends, and each ACK, NAK or CNP that it
  /// receives.
  void on_record(const Record& record, const Packet& packet);

  /// These three are as in CongestionControl. An ACK or a loss takes effect as soon as it can.
  bool needs_acks() const { return algorithm_->needs_acks(); }
  void on_ack(const CongestionControl::Ack& ack);
  void on_loss();

  Rate rate() const { return rate_; }
  std::optional<double> window() const { return window_; }

 private:
  /// When the algorithm next has a timer expire, or is due to see a received packet.
  Time next_step() const;
  /// Moves the algorithm to `time`, but not past its next timer or pending answer.
  void advance_towards(Time time);
  void step();
  void publish();

  Port& port_;
  std::unique_ptr<CongestionControl> algorithm_;
  /// A cached CongestionControl::needs_sent_packets.
  bool needs_sent_packets_;
  std::optional<Duration> reaction_;
  /// How early each step is computed: the Port's round trip.
  Duration lead_;
  Jitter& jitter_;
  OnChange on_change_;
  Timer timer_;
  /// The received packets that the algorithm has yet to see, each with the time when it is due.
  std::list<std::pair<Time, Packet>> answers_;
  /// The time that the algorithm has reached.
  Time time_;
  /// The algorithm's rate and window at `time_`.
  Rate rate_;
  std::optional<double> window_;
};

}  // namespace rocelab
