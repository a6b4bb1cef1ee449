#include "transport/requester.hpp"

#include <list>

#include <fmt/core.h>

#include "transport/ack_tracker.hpp"
#include "transport/rate_control.hpp"

namespace rocelab {

/// The requester's state for one QP. The QP sends its posted trains one at a time, by giving each
/// to the engine. To retransmit, it rewinds the engine's train. To wait, as after an RNR NAK, it
/// stops that train, and later starts a new one for the remaining packets.
class Requester::Qp {
 public:
  explicit Qp(Requester& owner)
      : owner_(owner),
        port_(owner.port_),
        ack_timer_(port_.clock(), [this] { on_timeout(); }),
        resume_timer_(port_.clock(), [this] { resume(); }),
        rate_control_(RateControl::make(port_, owner.behaviour_, owner.jitter_,
                                        [this](Rate /*rate*/, Time at) {
                                          repace(at);
                                          owner_.share_line(at);
                                        })),
        rate_share_(port_.rate()) {
    owner.qps_in_order_.push_back(this);
  }

  void post(Train train, unsigned timeout_code) {
    if (status.failure) return;
    const Connection& connection = port_.connection(train.connection);
    reliable_ = connection.service == Service::rc;
    mtu_ = connection.mtu;
    priority_ = connection.priority();
    peer = connection.route.destination;
    train.first_psn = next_psn_.value_or(train.first_psn);
    train.rewind_on_nak = reliable_ && !needs_response(train.verb) && nak_reaction() &&
                          !owner_.behaviour_.selective_repeat;
    limit_depth(train);
    if (!reliable_) {
      train.window = train.depth = train.ack_every = std::nullopt;
      train.ack_last = false;
    }
    const TrainShape shape(train, connection, port_.rate());
    next_psn_ = train.first_psn + shape.packets();
    timeout_ = timeout_for(timeout_code);
    posted_.push_back({std::move(train), shape.packets_per_message(), shape.mean_rate()});
    status.complete = false;
    if (posted_.size() > 1) return;
    ++owner_.active_qps_;
    owner_.share_line(port_.clock().now());
    begin_next_train();
  }

  /// Stops sending at `at`, and discards the posted trains.
  void end(Time at) {
    if (posted_.empty()) return;
    stop_train(at);
    posted_.clear();
    --owner_.active_qps_;
    owner_.share_line(at);
  }

  /// Applies a CNP for another QP, with which this one shares CNPs; see NicBehaviour::shares_cnps.
  void on_shared_cnp(const Record& record, const Packet& cnp) {
    if (rate_control_) rate_control_->on_record(record, cnp);
  }

  std::optional<Demand> demand() const {
    if (posted_.empty()) return {};
    return Demand{priority_, std::min(current().mean_rate,
                                      rate_control_ ? rate_control_->rate() : port_.rate())};
  }

  void limit_to(Rate limit, Time at) {
    if (std::exchange(rate_share_, limit) != limit) repace(at);
  }

  /// Stops sending until `until`, and then retransmits whatever is still unacknowledged.
  void stall(Time until) {
    if (!train_ || recovering_) return;
    stop_train(port_.clock().now());
    schedule_resume(until);
  }

  void on_record(const Record& record, const Packet& packet) {
    if (record.sent()) {
      if (!record.copy && !posted_.empty()) on_sent(record, packet);
    } else if (record.got_through()) {
      if (rate_control_) rate_control_->on_record(record, packet);
      if (!packet.is_cnp() && reliable_ && !posted_.empty()) on_answer(record, packet);
    }
  }

  Status status;
  IpAddress peer;

 private:
  struct Posted {
    Train train;
    std::uint32_t packets_per_message;
    Rate mean_rate;
  };

  const Posted& current() const { return posted_.front(); }
  std::optional<Duration> nak_reaction() const { return owner_.behaviour_.nak_reaction.wanted; }

  /// Scales the NIC's timeout, which is stated for `standard_timeout_code`, to a QP's code. Each
  /// step of the code doubles it. The cap keeps picoseconds from overflowing.
  std::optional<Duration> timeout_for(unsigned code) const {
    const std::optional<Duration> timeout = owner_.behaviour_.ack_timeout;
    if (!timeout || code == 0) return {};
    const Int128 scaled = (Int128{timeout->count()} << code) >> standard_timeout_code;
    return Duration(static_cast<std::int64_t>(std::min<Int128>(scaled, Duration(240h).count())));
  }

  void limit_depth(Train& train) const {
    const std::optional<std::uint32_t> limit = owner_.behaviour_.messages_in_flight;
    if (train.window || !limit) return;
    train.depth = std::clamp(train.depth.value_or(*limit), 1U, std::max(*limit, 1U));
  }

  Pace pace() const {
    const Rate allowed = rate_control_ ? std::min(rate_control_->rate(), rate_share_) : rate_share_;
    return allowed < current().mean_rate ? Pace(allowed) : current().train.pace;
  }

  void repace(Time at) {
    if (train_) port_.repace(*train_, pace(), at);
  }

  void set_recovering(bool recovering) {
    if (std::exchange(recovering_, recovering) == recovering) return;
    recovering ? ++owner_.recovering_qps_ : --owner_.recovering_qps_;
  }

  /// Retransmits from the first missing response, `reaction` after `time`.
  void request_again(Time time, Duration reaction) {
    const bool starts_recovery = !recovering_;
    set_recovering(true);
    schedule_resume(time + owner_.jitter_.on(reaction));
    if (starts_recovery) owner_.stall_other_qps(time);
  }

  /// Selective repeat: retransmits only the oldest unacknowledged packet. The engine sends only
  /// whole trains, so this starts a very slow train at that packet. `on_sent` stops the train once
  /// the packet has left.
  void retransmit_one(Time at) {
    end_retransmit();
    const std::uint64_t offset = acknowledged_.count() % current().packets_per_message;
    Train single = current().train;
    single.first_psn = single.first_psn + (acknowledged_.count() - offset);
    single.messages = 1;
    single.window = single.depth = std::nullopt;
    single.ack_every = 1;
    single.start = at;
    single.pace = Train::longest_gap;
    retransmit_ = {port_.start(single), single.first_psn + offset};
    port_.rewind(retransmit_->first, offset, port_.clock().now());
  }

  void end_retransmit() {
    if (const auto retransmit = std::exchange(retransmit_, std::nullopt))
      port_.stop(retransmit->first, port_.clock().now());
  }

  /// Starts on the train at the front of `posted_`.
  void begin_next_train() {
    const Train& train = current().train;
    acknowledged_ = {train.verb, train.first_psn, train.messages * current().packets_per_message};
    sent_packets_ = 0;
    resume_at_ = train.start;
    resume();
  }

  /// Gives the engine the unacknowledged part of the current train, starting at a message boundary.
  void start_train() {
    const std::uint32_t packets = current().packets_per_message;
    const std::uint64_t resume_packet = resume_point();
    Train train = current().train;
    skipped_packets_ = resume_packet - resume_packet % packets;
    train.first_psn = train.first_psn + skipped_packets_;
    train.messages -= skipped_packets_ / packets;
    train.start = std::max(resume_at_, port_.clock().now());
    train.pace = pace();
    train_ = port_.start(train);
    // Skip the message's acknowledged packets. A new train's window counts from its first packet,
    // so if the window is too short to reach the resume point, the whole message is sent again.
    const std::uint64_t offset = resume_packet - skipped_packets_;
    if (offset > 0 && offset < train.window.value_or(packets) && !needs_response(train.verb))
      port_.rewind(*train_, offset, port_.clock().now());
  }

  void stop_train(Time at) {
    if (train_) port_.stop(*train_, at);
    train_.reset();
    end_retransmit();
    ack_timer_.clear();
    resume_timer_.clear();
    set_recovering(false);
  }

  void finish_train(Time time) {
    if (posted_.size() == 1) {
      status.complete = true;
      end(time);
      return;
    }
    stop_train(time);
    posted_.pop_front();
    begin_next_train();
  }

  void fail(std::string why) {
    status.failure = std::move(why);
    end(port_.clock().now());
  }

  /// Returns the index of the packet at which a retransmission starts.
  std::uint64_t resume_point() const {
    const std::uint64_t packet = acknowledged_.count();
    const bool restarts_message = port_.reflexes().recovery == Recovery::go_back_0;
    return restarts_message ? packet - packet % current().packets_per_message : packet;
  }

  /// Schedules a retransmission for `time`. The rewind is sent only one round trip ahead, because
  /// the engine applies changes in order, and a waiting one would block those of other QPs.
  void schedule_resume(Time time) {
    resume_at_ = time;
    resume_timer_.set(time - port_.round_trip());
  }

  /// Rewinds or starts the engine's train, so that it sends from `resume_point` at `resume_at_`.
  void resume() {
    awaited_end_ = static_cast<std::int64_t>(acknowledged_.count());
    ack_timer_.clear();
    if (train_) {
      port_.rewind(*train_, resume_point() - skipped_packets_, resume_at_);
    } else if (port_.has_room_for_train()) {
      start_train();
    } else {
      resume_timer_.set(port_.clock().now() + 1us);
    }
  }

  void on_sent(const Record& record, const Packet& packet) {
    if (rate_control_) rate_control_->on_record(record, packet);
    if (retransmit_ && retransmit_->second == packet.psn) end_retransmit();
    if (!reliable_) {
      if (++sent_packets_ == current().train.messages * current().packets_per_message)
        finish_train(record.last_bit);
    } else if (packet.ack_request && train_) {
      // A packet that a rule dropped starts the timer too, since a sender cannot know of the loss.
      const std::uint32_t psns = psns_of(packet, mtu_);
      awaited_end_ = std::max(awaited_end_, acknowledged_.index_of(packet.psn) + psns);
      if (outstanding() && !ack_timer_.is_set()) start_timer(record.last_bit);
    }
  }

  /// Whether a packet that requested an answer is still unacknowledged.
  bool outstanding() const { return std::cmp_greater(awaited_end_, acknowledged_.count()); }

  void on_answer(const Record& record, const Packet& answer) {
    const Time time = record.last_bit;
    const bool progress = acknowledged_.take(answer);
    if (progress) on_progress(time);
    if (progress && answer.kind() == PacketKind::response) owner_.responses_.notify(record);
    if (acknowledged_.all()) {
      finish_train(time);
    } else if (!acknowledged_.awaits(answer.psn)) {
      return;
    } else if (answer.kind() == PacketKind::nak && answer.aeth.is_fatal()) {
      fail(fmt::format("the responder ended the QP with NAK {:#04x} ({}) for PSN {}",
                       answer.aeth.syndrome, name_of_fatal(answer.aeth), answer.psn.value()));
    } else if (train_) {
      recover(answer, time, progress);
    }
  }

  static const char* name_of_fatal(const Aeth& aeth) {
    switch (aeth.syndrome) {
      case Aeth::invalid_request: return "invalid request";
      case Aeth::access_error: return "remote access error";
      default: return "remote operational error";
    }
  }

  void on_progress(Time time) {
    retries_spent_ = rnr_retries_spent_ = 0;
    backoff_ = 1;
    set_recovering(false);
    ack_timer_.clear();
    if (outstanding() && train_) start_timer(time);
  }

  /// Starts loss recovery if needed, for an answer whose PSN is still unacknowledged. `progress`
  /// says that the answer acknowledged new packets, in which case a NAK costs no retry.
  void recover(const Packet& answer, Time time, bool progress) {
    const bool naks_oldest = answer.kind() == PacketKind::nak && acknowledged_.is_next(answer.psn);
    const bool needs_responses = needs_response(current().train.verb);
    if (naks_oldest && answer.aeth.is_rnr_nak()) {
      wait_for_receiver(time + answer.aeth.rnr_wait());
    } else if (naks_oldest && answer.is_sequence_nak()) {
      const std::optional<Duration> reaction = nak_reaction();
      if (!reaction || !(progress || spend_retry())) return;
      if (needs_responses) {
        request_again(time, *reaction);
      } else if (owner_.behaviour_.selective_repeat) {
        retransmit_one(time + owner_.jitter_.on(*reaction));
      } else {
        // The engine's reflex is already retransmitting. The timer restarts with the first
        // retransmitted packet that requests an ACK.
        awaited_end_ = static_cast<std::int64_t>(acknowledged_.count());
        ack_timer_.clear();
      }
    } else if (needs_responses && !recovering_ && owner_.read_gap_reaction_ && spend_retry()) {
      // An implied NAK: an answer to a later request means that a response was lost. Every answer
      // after it implies the same, so react only once until the missing response arrives.
      request_again(time, *owner_.read_gap_reaction_);
    }
  }

  /// Waits after an RNR NAK. The train is stopped, so that a sequence NAK cannot restart it early.
  void wait_for_receiver(Time until) {
    const std::optional<std::uint32_t> limit = owner_.behaviour_.rnr_retries;
    if (limit && rnr_retries_spent_++ >= *limit) {
      fail(fmt::format("the receiver was still not ready for packet {} after {} RNR retries",
                       acknowledged_.count(), *limit));
      return;
    }
    stop_train(port_.clock().now());
    schedule_resume(until);
  }

  void start_timer(Time from) {
    if (!timeout_) return;
    const auto backed_off =
        std::min<std::chrono::duration<double, std::pico>>(*timeout_ * backoff_, 240h);
    expiry_ = from + owner_.jitter_.on(std::chrono::round<Duration>(backed_off));
    ack_timer_.set(expiry_);
  }

  void on_timeout() {
    // The request may have left later than its timestamp says, so allow for that lag.
    const Time deadline = expiry_ + (owner_.lag_ ? owner_.lag_() : Duration::zero());
    if (deadline > port_.clock().now()) {
      ack_timer_.set(deadline);
      return;
    }
    ++status.timeouts;
    backoff_ *= owner_.behaviour_.timeout_backoff;
    if (!spend_retry()) return;
    resume_timer_.clear();
    resume_at_ = port_.earliest(/*commands=*/1);
    resume();
  }

  /// Counts one retry. If none was left, it fails the QP and returns false.
  bool spend_retry() {
    const std::optional<std::int64_t> limit = owner_.behaviour_.retry_count;
    if (!limit || retries_spent_++ < *limit) return true;
    fail(fmt::format("packet {} was still unacknowledged after {} retries", acknowledged_.count(),
                     *limit));
    return false;
  }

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

  std::optional<Duration> timeout_;
  /// The factor by which consecutive timeouts have lengthened `timeout_`.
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
};

Requester::Requester(Port& port, const NicBehaviour& behaviour, Jitter jitter,
                     std::function<Duration()> lag)
    : port_(port),
      behaviour_(behaviour),
      jitter_(jitter),
      lag_(std::move(lag)),
      read_gap_reaction_(behaviour.read_gap_reaction.on(port)),
      qps_(std::make_unique<QpTable<Qp>>()),
      records_(port.listen([this](const Record& record) {
        // Keep only the requests that were sent and the answers that were received.
        if (!record.connection || !record.packet ||
            record.sent() != record.packet->is_from_requester())
          return;
        if (Qp* const qp = qps_->find(*record.connection)) on_record(record, *record.packet, *qp);
      })) {
  // This call only checks that the Port can keep the reaction time, and throws if not.
  behaviour.cnp_reaction.on(port);
}

Requester::~Requester() = default;

void Requester::on_record(const Record& record, const Packet& packet, Qp& qp) {
  qp.on_record(record, packet);
  if (!packet.is_cnp() || !record.got_through() || !behaviour_.shares_cnps) return;
  for (Qp* const other : qps_in_order_) {
    if (other != &qp && behaviour_.shares_cnps(qp.peer, other->peer))
      other->on_shared_cnp(record, packet);
  }
}

void Requester::share_line(Time at) {
  if (!behaviour_.share_line) return;
  std::vector<Qp*> sending;
  std::vector<Demand> demands;
  for (Qp* const qp : qps_in_order_) {
    if (const std::optional<Demand> demand = qp->demand()) {
      sending.push_back(qp);
      demands.push_back(*demand);
    }
  }
  const std::vector<Rate> limits = behaviour_.share_line(demands, port_.rate());
  for (std::size_t index = 0; index < sending.size(); ++index)
    sending[index]->limit_to(limits[index], at);
}

void Requester::stall_other_qps(Time from) {
  if (!behaviour_.stall_for_recovery) return;
  const std::optional<Duration> stall = behaviour_.stall_for_recovery(recovering_qps_);
  if (!stall) return;
  const Time until = from + jitter_.on(*stall);
  for (Qp* const qp : qps_in_order_) qp->stall(until);
}

void Requester::post(Train train, unsigned timeout_code) {
  // The host recovers READs and atomics, so check that the Port can keep the reaction time.
  if (needs_response(train.verb)) behaviour_.nak_reaction.on(port_);
  Qp& qp = qps_->find_or_emplace(train.connection, *this);
  qp.post(std::move(train), timeout_code);
}

void Requester::cancel(Qpn qp, Time at) {
  if (Qp* const found = qps_->find(qp)) found->end(at);
}

void Requester::remove(Qpn qp) {
  cancel(qp, port_.clock().now());
  std::erase(qps_in_order_, qps_->find(qp));
  qps_->erase(qp);
}

const Requester::Status& Requester::status(Qpn qp) const {
  static const Status idle;
  const Qp* const found = qps_->find(qp);
  return found == nullptr ? idle : found->status;
}

}  // namespace rocelab
