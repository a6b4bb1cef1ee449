#pragma once

#include "connect/session.hpp"
#include "probes/trace.hpp"

namespace rocelab {

/// One QP to a receiver, on which an experiment sends one-packet WRITEs that ask for an ACK.
/// Methods throw Unmeasurable if the receiver stops acknowledging.
class ReceiverLink {
 public:
  explicit ReceiverLink(Rig& rig);

  /// Clears the trace and the lag, and sends the packet `skip` past the next one.
  Seen send(std::uint32_t skip = 0);
  /// As `send`, for the next packet, but it asks for no ACK.
  Seen send_unanswered();
  /// Waits for the ACK of the next packet, which makes the one after it the next.
  Seen await_ack();
  /// Clears the trace and the lag, sends this many packets, and waits for the last one's ACK.
  void stream(std::uint32_t packets, Duration gap);

  /// From now on, every packet carries a congestion mark.
  void mark_all();
  /// The least gap that the link allows.
  Duration packet_time() const;

  Trace& trace() { return trace_; }
  void finish() { session_.job().finish(); }

 private:
  Train train(Psn first, std::uint32_t packets) const;
  Seen play(const Train& train, Duration span);

  Rig& rig_;
  Port& port_;
  Session session_;
  Trace trace_;
  Psn next_;
};

}  // namespace rocelab
