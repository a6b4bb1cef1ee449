#pragma once

#include <deque>
#include <list>

#include "engine/qp_table.hpp"

namespace rocelab {

/// Sends the ACKs, NAKs and responses that host software generates. They go out as trains, so that
/// rules and PFC pauses apply to them just as they do to the engine's own replies.
///
/// On each QP, replies of one kind stay in order, and a response keeps its order relative to all
/// other replies. Only an ACK and a NAK may pass each other, since their delays differ.
class ReplyScheduler {
 public:
  explicit ReplyScheduler(Port& port);

  /// Queues a reply, which leaves no earlier than `reply.start`.
  void send(Train reply);
  /// Limits a QP's READ responses to this wire rate, from `at` on.
  void limit(Qpn qp, Rate rate, Time at);
  /// Removes a QP, and drops its unsent replies.
  void remove(Qpn qp);

 private:
  /// A reply that the engine has been given, and has not finished sending.
  struct ActiveReply {
    TrainId train;
    PacketKind kind;
    Psn last_psn;
    /// The QP's later replies wait for this one, because it has several packets or is paced.
    bool exclusive;
  };
  struct Qp {
    /// The replies that the engine has not been given yet.
    std::list<Train> waiting;
    std::list<ActiveReply> active;
    /// The start times of the latest ACK, NAK and response.
    Time ack, nak, response;
    /// The limit on READ responses, if it is below the line rate.
    std::optional<Rate> rate;
    /// The earliest time at which `rate` allows the next READ response.
    Time next_read;
  };

  void on_sent(Qpn qpn, const Record& record, const Packet& packet);
  void start_waiting(Qpn qpn, Qp& qp);
  void start_reply(Qp& qp, Train& reply);
  void retry_blocked();

  Port& port_;
  QpTable<Qp> qps_;
  /// The QPs that are waiting for the engine to have room for another train.
  std::deque<Qpn> blocked_;
  Timer retry_timer_;
  Subscription records_;
};

}  // namespace rocelab
