#pragma once

#include "wire/packet.hpp"

namespace rocelab {

/// Decides one QP's wire rate. It reads no clock: its caller gives it times that never go back,
/// and calls `advance` first.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  /// Whether `on_answer` is to be told of this ACK, NAK or CNP.
  virtual bool hears(const Packet& answer) const = 0;
  virtual void on_answer(Time time, const Packet& answer) = 0;
  /// Whether `on_sent` is to be told of packets, until the next call that may change it.
  virtual bool counts_sent() const = 0;
  virtual void on_sent(Time time, const Packet& packet, Bytes wire_bytes) = 0;

  /// When it will next change of its own accord, or `end_of_time`.
  virtual Time next_change() const = 0;
  virtual void advance(Time time) = 0;

  virtual Rate rate() const = 0;
};

}  // namespace rocelab
