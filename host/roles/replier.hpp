#pragma once

#include <deque>
#include <list>

#include "port/qp_table.hpp"

namespace rocelab {

/// Sends the ACKs, NAKs and responses that the host has decided on, as trains, so that they meet
/// rules and pauses as a reflex's would. On one QP, nothing overtakes a response, or one of its own
/// kind.
class Replier {
 public:
  explicit Replier(Port& port);

  /// No sooner than the train's start.
  void send(Train reply);
  /// Holds a QP's READ responses to a wire rate, from `at` on.
  void limit(Qpn qp, Rate rate, Time at);
  /// Drops whatever has yet to leave.
  void forget(Qpn qp);

 private:
  struct Flight {
    TrainId train;
    PacketKind kind;
    Psn last;
    /// Nothing else starts until it is over.
    bool alone;
  };
  struct Qp {
    std::list<Train> waiting;
    std::list<Flight> flying;
    /// The starts of the newest ACK, NAK and response.
    Time ack, nak, response;
    std::optional<Rate> rate;
    Time rate_allows;
  };

  void on_sent(Qpn number, const Record& record, const Packet& packet);
  void launch_waiting(Qpn number, Qp& qp);
  void launch(Qp& qp, Train& reply);
  void feed_starved();

  Port& port_;
  QpTable<Qp> qps_;
  /// These wait for room in the engine.
  std::deque<Qpn> starved_;
  Timer retry_;
  Subscription records_;
};

}  // namespace rocelab
