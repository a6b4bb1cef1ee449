#pragma once

#include "connect/session.hpp"
#include "probes/trace.hpp"

namespace rocelab {

/// QPs to a receiver, on which an experiment sends one-packet WRITEs. Its trains obey pauses. In
/// place they are not ECN-capable, so that the only marks are the experiment's own.
class ReceiverLink {
 public:
  /// Longer than any delay or interval in a trait's range, twice over.
  static constexpr Duration quiet = 2ms;

  /// Sends nothing yet. `addresses` are as Session's.
  ReceiverLink(Rig& rig, const Workload& workload, const std::vector<std::size_t>& addresses = {});

  Rig& rig() const { return rig_; }
  Trace& trace() { return trace_; }
  /// The link's rate, or less if the tester must keep to less.
  Rate top_rate() const;
  void finish() { session_.job().finish(); }

  /// Lets the receiver finish with what it was sent, and then clears the trace and the lag.
  void rest(Duration span = 50us);

  /// The PSN of a QP's next new packet.
  Psn next(std::size_t qp = 0) const { return qps_[qp].next; }
  /// Small WRITEs that each ask for an ACK, from the next PSN on, to start at once.
  Train writes(std::size_t qp = 0, std::uint32_t packets = 1) const;
  /// As `writes`, but their PSNs are taken: the receiver is meant to accept them.
  Train new_writes(std::size_t qp = 0, std::uint32_t packets = 1);
  /// One such WRITE, `offset` into the QP's buffer, to be sent as a raw frame.
  Packet new_packet(std::size_t qp, std::uint64_t offset);
  const Connection& connection(std::size_t qp) const { return port_.connection(number(qp)); }
  Qpn number(std::size_t qp) const { return session_.qps()[qp].local; }
  TrainShape shape_of(const Train& train) const;

  /// Sends trains of different QPs, and returns the last packet of the last. Throws OutOfReach if
  /// their paces pass the top rate, and Wedged if a pause does not end.
  Seen play(const std::vector<Train>& trains);
  /// Waits for the ACK of a QP's newest packet. Empty after a sequence NAK, or silence.
  std::optional<Seen> await_ack(std::size_t qp = 0);
  /// Sends whatever the receiver may lack, and one new packet, until that is acknowledged. Throws
  /// Wedged if it never is.
  void catch_up(std::size_t qp = 0);
  /// A QP's first packet meets cold caches, so it is never a sample.
  void warm_up();

  /// Until the Port's rules are cleared, every train's packet carries a congestion mark.
  void mark_all() { port_.add_rule({.repeats = true, .action = Action::mark}); }

  /// Repeats a trial that draws no answer, where a switch on the way may have lost a frame.
  template <typename Trial>
  auto despite_loss(Trial trial) {
    auto answer = trial();
    for (int left = rig_.network().in_place ? 3 : 0; !answer && left > 0; --left) answer = trial();
    return answer;
  }
  /// Throws for an experiment whose packets go missing, though the receiver still works.
  [[noreturn]] void give_up_on_loss() const;

 private:
  struct Qp {
    Psn next;
    /// The receiver has all before this one. While it is `in_gap`, it has no more.
    Psn confirmed;
    bool in_gap = false;
  };

  void hear(const Record& record);

  Rig& rig_;
  Port& port_;
  Session session_;
  Trace trace_;
  std::vector<Qp> qps_;
  Subscription answers_;
};

/// Skips a PSN a few times, with no marks, and returns the first CNP that follows, if any does.
std::optional<Seen> cnp_after_loss(ReceiverLink& link);

}  // namespace rocelab
