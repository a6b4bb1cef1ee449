#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// The interface of a congestion control algorithm, which sets one QP's wire rate or its window.
/// The algorithm has no clock of its own. The caller passes in times that never decrease, and calls
/// `advance` before it reports an event.
class CongestionControl {
 public:
  /// One packet's round trip: when its last bit left, and the time from then to its ACK.
  struct RttSample {
    Time sent;
    Duration rtt{};
  };
  /// What an answer that acknowledges new packets of a SEND or WRITE tells the sender.
  struct Ack {
    /// The packets that it acknowledges for the first time.
    std::uint64_t packets = 0;
    /// The packets that were unacknowledged just before it arrived.
    std::uint64_t in_flight = 0;
    /// Empty if a loss or a retransmission may have distorted the round trip.
    std::optional<RttSample> sample;
  };

  virtual ~CongestionControl() = default;

  /// Whether this ACK, NAK or CNP should be passed to `on_answer`.
  virtual bool reacts_to(const Packet& answer) const = 0;
  virtual void on_answer(Time time, const Packet& answer) = 0;
  /// Whether sent packets should be passed to `on_sent`. Any non-const call may change the answer.
  virtual bool needs_sent_packets() const = 0;
  virtual void on_sent(Time time, const Packet& packet, Bytes wire_bytes) = 0;
  /// Whether `on_ack` and `on_loss` should be called. The answer never changes.
  virtual bool needs_acks() const { return false; }
  virtual void on_ack(Time /*time*/, const Ack& /*ack*/) {}
  /// Called once for each sequence NAK or timeout, as the retransmission starts.
  virtual void on_loss(Time /*time*/) {}

  /// Returns when the algorithm's next timer expires, or `end_of_time` if none is running.
  virtual Time next_change() const = 0;
  /// Runs the timers that expire up to and including `time`.
  virtual void advance(Time time) = 0;

  virtual Rate rate() const = 0;
  /// The most packets that may be unacknowledged, which may be less than one. It is always empty
  /// for an algorithm that limits only the rate.
  virtual std::optional<double> window() const { return {}; }
};

}  // namespace rocelab
