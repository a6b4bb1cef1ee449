#pragma once

#include <deque>

#include "transport/congestion_control.hpp"

namespace rocelab {

/// Counts one QP's packets in flight and times their round trips, for congestion control. Packets
/// are named by their index in the transfer, as in AckTracker.
///
/// Only a packet with AckReq is timed. A NAK or a retransmission discards the timing of every
/// packet in flight (Karn's rule), since their ACKs wait for the repair and say nothing about
/// queues.
class FlightTracker {
 public:
  /// Starts a new transfer. The smoothed round-trip time is kept.
  void restart();
  /// Notes a packet that has left. Returns whether it had been sent before.
  bool on_sent(std::int64_t index, bool ack_request, Time time);
  /// Notes that sending continues from this packet.
  void continue_from(std::int64_t index) { next_ = index; }
  void discard_timings() { timed_.clear(); }
  /// Notes that the first `acknowledged` packets, more than before, are now acknowledged.
  CongestionControl::Ack on_progress(std::uint64_t acknowledged, Time time);

  std::int64_t in_flight() const { return std::max<std::int64_t>(next_ - acknowledged_, 0); }
  /// Empty until a packet has been timed.
  std::optional<Duration> smoothed_rtt() const { return smoothed_rtt_; }

 private:
  struct Timed {
    std::int64_t index;
    Time sent;
  };

  std::int64_t acknowledged_ = 0;
  /// The packet that the train sends next.
  std::int64_t next_ = 0;
  /// The first packet that has never been sent.
  std::int64_t unsent_ = 0;
  std::deque<Timed> timed_;
  std::optional<Duration> smoothed_rtt_;
};

}  // namespace rocelab
