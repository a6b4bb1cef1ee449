#pragma once

#include <list>

#include "transport/ack_tracker.hpp"
#include "transport/flight_tracker.hpp"
#include "transport/rate_control.hpp"
#include "transport/requester.hpp"
#include "transport/send_gate.hpp"

namespace rocelab {

/// The requester's state for one QP. The QP sends its posted trains one at a time, by giving each
/// to the engine. To retransmit, it rewinds the engine's train. To wait, as after an RNR NAK, it
/// stops that train, and later starts a new one for the remaining packets.
class Requester::Qp {
 public:
  explicit Qp(Requester& owner);

  void post(Train train, unsigned timeout_code);
  /// Stops sending at `at`, and discards the posted trains.
  void end(Time at);
  /// Stops sending until `until`, and then retransmits whatever is still unacknowledged.
  void stall(Time until);
  void on_record(const Record& record, const Packet& packet);

  /// Applies a CNP for another QP, with which this one shares CNPs; see NicBehaviour::shares_cnps.
  void on_shared_cnp(const Record& record, const Packet& cnp);
  std::optional<Demand> demand() const;
  void limit_to(Rate limit, Time at);

  Status status;
  IpAddress peer;

 private:
  struct Posted {
    Train train;
    std::uint32_t packets_per_message;
    Rate mean_rate;
    /// The wire bytes of a message's first frame.
    std::size_t frame_bytes;
  };

  const Posted& current() const { return posted_.front(); }
  const NicBehaviour& behaviour() const { return owner_.behaviour_; }

  // requester_qp.cpp: running the posted trains.
  void set_acknowledgement(Train& train);
  /// Starts on the train at the front of `posted_`.
  void begin_next_train();
  /// Gives the engine the unacknowledged part of the current train, starting at a message boundary.
  void start_train();
  void stop_train(Time at);
  void finish_train(Time time);
  void fail(std::string why);
  /// Returns the index of the packet at which a retransmission starts.
  std::uint64_t resume_point() const;
  void schedule_resume(Time time);
  /// Rewinds or starts the engine's train, so that it sends from `resume_point` at `resume_at_`.
  void resume();
  void on_sent(const Record& record, const Packet& packet);
  void on_answer(const Record& record, const Packet& answer);

  // requester_recovery.cpp: NAKs, timeouts and retransmission.
  /// Whether a packet that requested an answer is still unacknowledged.
  bool outstanding() const { return std::cmp_greater(awaited_end_, acknowledged_.count()); }
  void on_progress(Time time);
  void recover(const Packet& answer, Time time, bool progress);
  void on_sequence_nak(Time time, bool progress);
  void set_recovering(bool recovering);
  void request_again(Time time, Duration reaction);
  void wait_for_receiver(Time until);
  void go_back_now();
  void retransmit_one(Time at);
  void end_retransmit();
  void continue_repair();
  void start_timer(Time from);
  void on_timeout();
  /// Counts one retry. If `limit` was already spent, it fails the QP and returns false.
  bool spend_retry(std::optional<std::int64_t> limit);
  bool spend_retry_on_nak();

  // requester_congestion.cpp: the rate and the congestion window.
  /// Whether ACKs give congestion control its feedback on this train. They do for RC SENDs and
  /// WRITEs.
  bool feeds_back(const Train& train) const;
  bool has_congestion_window(const Train& train) const;
  Pace pace() const;
  void repace(Time at);
  void open_gate(TrainId id, const Train& train);
  std::uint32_t ack_spacing() const;
  std::optional<std::int64_t> room_in_window() const;
  void pace_window();
  void report_sent(const Record& record, const Packet& packet, bool by_main_train);
  void report_progress(const Packet& answer, Time time);

  Requester& owner_;
  Port& port_;
  bool reliable_ = true;
  std::uint32_t mtu_ = 0;
  Priority priority_ = 0;
  /// The first PSN of the next train to be posted. Empty before the first.
  std::optional<Psn> next_psn_;
  std::list<Posted> posted_;

  /// The engine's train for the current posted one, which is empty during a wait. It leaves out the
  /// first `skipped_packets_` packets, which had been acknowledged when it started.
  std::optional<TrainId> train_;
  std::uint64_t skipped_packets_ = 0;
  /// The number of packets sent. Only UC and UD use it, since they get no ACKs.
  std::uint64_t sent_packets_ = 0;
  AckTracker acknowledged_;
  /// The index just past the newest packet that has requested an answer since the last rewind.
  std::int64_t awaited_end_ = 0;
  /// Whether the QP has requested a lost response again, and is waiting for it.
  bool recovering_ = false;
  /// The train and PSN of a selective retransmission that has yet to leave.
  std::optional<std::pair<TrainId, Psn>> retransmit_;
  /// A selective repair after a timeout: the packet that was last retransmitted, and `awaited_end_`
  /// at the timeout.
  struct Repair {
    std::uint64_t packet;
    std::int64_t end;
  };
  std::optional<Repair> repair_;

  RetryPlan retry_plan_;
  /// The factor by which consecutive timeouts have lengthened the first.
  double backoff_ = 1;
  /// When the retransmission timeout expires, before any allowance for lag.
  Time expiry_;
  Timer ack_timer_;
  /// When sending resumes on the wire. `resume_timer_` fires one round trip earlier.
  Time resume_at_;
  Timer resume_timer_;
  std::int64_t retries_spent_ = 0;
  std::uint32_t rnr_retries_spent_ = 0;

  std::unique_ptr<RateControl> rate_control_;
  /// This QP's rate limit from NicBehaviour::share_line.
  Rate rate_share_;
  /// The rate that spreads the congestion window over a round trip; see `pace_window`.
  Rate window_rate_;
  /// Null unless congestion control needs ACKs.
  std::unique_ptr<FlightTracker> flight_;
  /// Null unless `train_` has a congestion window or sends bursts.
  std::unique_ptr<SendGate> gate_;
  /// Whether there has been a NAK or a timeout that congestion control has yet to hear of.
  bool loss_unreported_ = false;
};

}  // namespace rocelab
