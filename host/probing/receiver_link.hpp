#pragma once

#include "common/random.hpp"
#include "probing/trace.hpp"
#include "testbed/session.hpp"

namespace rocelab {

/// The tester's QPs to a receiver under test, on which an experiment sends one-packet WRITEs. It
/// tracks each QP's PSNs, and can recover from losses between trials.
///
/// Its trains obey PFC. Through a shared switch they are not ECN-capable, so that the only ECN
/// marks are the experiment's own.
class ReceiverLink {
 public:
  /// After this much idle time the receiver has nothing pending. It is twice the longest delay or
  /// CNP interval that a receiver's trait can take.
  static constexpr Duration idle_time = 2ms;

  /// Connects the QPs, and sends nothing yet. `addresses` gives the index of the tester's IP
  /// address for each QP.
  ReceiverLink(Rig& rig, const Workload& workload, const std::vector<std::size_t>& addresses = {});

  Rig& rig() const { return rig_; }
  Trace& trace() { return trace_; }
  /// The link's rate, or the bench's `max_rate` if that is lower.
  Rate max_send_rate() const;
  /// Ends the workload on the receiver's host.
  void finish() { session_.job().finish(); }

  /// Waits for `span` and up to half as long again. The random part keeps repeated trials from
  /// locking to the phase of a timer in the receiver.
  void wait(Duration span);
  /// Waits so that the receiver can finish its work. Then clears the trace, and the rig's record of
  /// its worst timestamp lag.
  void idle(Duration span = 50us);

  /// The PSN of a QP's next new packet.
  Psn next_psn(std::size_t qp = 0) const { return qps_[qp].next; }
  /// The first PSN of a QP that no ACK or NAK has acknowledged.
  Psn first_unacknowledged(std::size_t qp = 0) const { return qps_[qp].confirmed; }
  /// Whether a NAK has put any of the QPs in the error state.
  bool has_failed() const { return has_failed_; }
  /// Leaves out the first QP's next PSN, and returns it. `recover_losses` fills the gap.
  Psn skip_psn() { return std::exchange(qps_[0].next, next_psn() + 1); }

  /// Returns a train of small WRITEs that each request an ACK. It starts at the QP's next PSN, as
  /// soon as possible. The QP's next PSN does not advance.
  Train writes(std::size_t qp = 0, std::uint32_t packets = 1) const;
  /// Like `writes`, but advances the QP's next PSN, because the receiver should accept these
  /// packets.
  Train new_writes(std::size_t qp = 0, std::uint32_t packets = 1);
  /// Returns one new small WRITE to `offset` in the QP's buffer, for sending as a raw frame.
  Packet new_packet(std::size_t qp, std::uint64_t offset);
  const Connection& connection(std::size_t qp) const { return port_.connection(qpn(qp)); }
  Qpn qpn(std::size_t qp) const { return session_.qps()[qp].local; }
  TrainShape shape_of(const Train& train) const;
  /// The shortest gap between small WRITEs that `max_send_rate` allows.
  Duration shortest_gap() const;
  /// A gap between small WRITEs at which even the slowest receiver keeps up.
  Duration light_load_gap() const;

  /// Sends trains, each on its own QP, and returns the last packet sent. Throws OutOfReach if
  /// together they would exceed `max_send_rate`, and Wedged if the receiver never ends a pause.
  TracedPacket send(const std::vector<Train>& trains);
  /// Waits for the ACK of a QP's newest packet. Returns nothing after a sequence NAK or a timeout.
  std::optional<TracedPacket> await_ack(std::size_t qp = 0);
  /// Retransmits whatever the receiver may be missing, followed by one new packet, until that
  /// packet is acknowledged. Every PSN that was sent or skipped is then filled, so that a receiver
  /// holds no packet past a gap. Throws Wedged if no ACK comes.
  void recover_losses(std::size_t qp = 0);
  /// Sends one packet on each QP, so that no measurement includes a QP's cold caches.
  void warm_up();

  /// Puts an ECN mark (CE) on every packet of every train, until the Port's rules are cleared.
  void mark_all() { port_.add_rule({.repeats = true, .action = Action::mark}); }

  /// Runs `trial`. Through a shared switch, which may drop a frame, an empty result is retried up
  /// to three times.
  template <typename Trial>
  auto retry_on_loss(Trial trial) {
    auto answer = trial();
    for (int retries = !rig_.capabilities().direct_cable ? 3 : 0; !answer && retries > 0; --retries)
      answer = trial();
    return answer;
  }
  /// Ends an experiment whose packets keep getting lost, although the receiver still responds.
  [[noreturn]] void give_up_on_loss() const;

 private:
  struct Qp {
    /// The PSN of the next new packet.
    Psn next;
    /// The receiver has every packet before this PSN.
    Psn confirmed;
    /// The receiver has sent a NAK for `confirmed`.
    bool in_gap = false;
  };

  void on_record(const Record& record);

  Rig& rig_;
  Port& port_;
  Session session_;
  Trace trace_;
  std::vector<Qp> qps_;
  bool has_failed_ = false;
  Random random_{1};
  Subscription records_;
};

}  // namespace rocelab
