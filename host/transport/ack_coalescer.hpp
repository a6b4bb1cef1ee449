#pragma once

#include <map>

#include "transport/reply_scheduler.hpp"

namespace rocelab {

/// Holds each ACK back until it is due, so that the ACK of a later request can replace it.
class AckCoalescer {
 public:
  /// One ACK answers at most `limit` requests.
  AckCoalescer(Port& port, ReplyScheduler& replies, std::uint32_t limit);

  /// Takes any reply. One that is not an ACK is passed on at once, behind the QP's held ACK.
  void send(Train reply);
  /// Drops the QP's held ACK.
  void remove(Qpn qp) { held_.erase(qp); }

 private:
  struct HeldAck {
    Train ack;
    std::uint32_t requests = 0;
  };

  /// Returns when an ACK must be given to the engine, to leave on time.
  Time release_time(const Train& ack) const { return ack.start - port_.round_trip(); }
  void release_due();

  Port& port_;
  ReplyScheduler& replies_;
  std::uint32_t limit_;
  std::map<Qpn, HeldAck> held_;
  Timer timer_;
};

}  // namespace rocelab
