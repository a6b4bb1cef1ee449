#pragma once

#include "wire/packet.hpp"

namespace rocelab {

/// The interface of a congestion control algorithm, which sets one QP's wire rate. The algorithm
/// has no clock of its own. The caller passes in times that never decrease, and calls `advance`
/// before it reports an event.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  /// Whether this ACK, NAK or CNP should be passed to `on_answer`.
  virtual bool reacts_to(const Packet& answer) const = 0;
  virtual void on_answer(Time time, const Packet& answer) = 0;
  /// Whether sent packets should be passed to `on_sent`. Any non-const call may change the answer.
  virtual bool needs_sent_packets() const = 0;
  virtual void on_sent(Time time, const Packet& packet, Bytes wire_bytes) = 0;

  /// Returns when the algorithm's next timer expires, or `end_of_time` if none is running.
  virtual Time next_change() const = 0;
  /// Runs the timers that expire up to and including `time`.
  virtual void advance(Time time) = 0;

  virtual Rate rate() const = 0;
};

}  // namespace rocelab
