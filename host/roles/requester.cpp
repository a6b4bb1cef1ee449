#include "roles/requester.hpp"

#include <cmath>
#include <list>

#include <fmt/core.h>

#include "roles/acknowledged.hpp"
#include "roles/class_shares.hpp"
#include "roles/rate_control.hpp"

namespace rocelab {

class Requester::Qp {
 public:
  explicit Qp(Requester& owner)
      : owner_(owner),
        port_(owner.port_),
        timer_(port_.clock(), [this] { on_timeout(); }),
        resumption_(port_.clock(), [this] { resume(); }),
        rate_(RateControl::make(port_, owner.personality_, owner.jitter_,
                                [this](Rate /*rate*/, Time at) {
                                  repace(at);
                                  owner_.share_line(at);
                                })),
        limit_(port_.rate()) {
    owner.roll_.push_back(this);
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
                          !owner_.personality_.tuning.selective_repeat;
    limit_depth(train);
    if (!reliable_) {
      train.window = train.depth = train.ack_every = std::nullopt;
      train.ack_last = false;
    }
    const TrainShape shape(train, connection, port_.rate());
    next_psn_ = train.first_psn + shape.packets();
    timeout_ = timeout_at(timeout_code);
    posted_.push_back({std::move(train), shape.packets_per_message(), shape.mean_rate()});
    status.complete = false;
    if (posted_.size() > 1) return;
    ++owner_.active_;
    owner_.share_line(port_.clock().now());
    begin();
  }

  void end(Time at) {
    if (posted_.empty()) return;
    halt(at);
    posted_.clear();
    --owner_.active_;
    owner_.share_line(at);
  }

  /// Takes a CNP that came for another QP.
  void overhear(const Record& record, const Packet& cnp) {
    if (rate_) rate_->take(record, cnp);
  }

  std::optional<Demand> demand() const {
    if (posted_.empty()) return {};
    return Demand{priority_, std::min(current().mean_rate, rate_ ? rate_->rate() : port_.rate())};
  }

  void limit_to(Rate limit, Time at) {
    if (std::exchange(limit_, limit) != limit) repace(at);
  }

  /// Afterwards it sends again whatever is still unanswered.
  void stall(Time until) {
    if (!train_ || recovering_) return;
    halt(port_.clock().now());
    resume_from(until);
  }

  void take(const Record& record, const Packet& packet) {
    if (record.sent()) {
      if (!record.copy && !posted_.empty()) on_sent(record, packet);
    } else if (record.got_through()) {
      if (rate_) rate_->take(record, packet);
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
  std::optional<Duration> nak_reaction() const {
    return owner_.personality_.get<Duration>(Trait::sender_nak_reaction);
  }

  std::optional<Duration> timeout_at(unsigned code) const {
    const auto timeout = owner_.personality_.get<Duration>(Trait::sender_ack_timeout);
    if (!timeout || code == 0) return {};
    const Int128 scaled = (Int128{timeout->count()} << code) >> standard_timeout_code;
    return Duration(static_cast<std::int64_t>(std::min<Int128>(scaled, Duration(240h).count())));
  }

  /// At the top of its range, the trait sets no limit of its own.
  void limit_depth(Train& train) const {
    const Trait trait = Trait::sender_messages_in_flight;
    if (train.window || owner_.personality_[trait] >= declaration(trait).range.high) return;
    const auto most = static_cast<std::uint32_t>(owner_.personality_.at<Count>(trait).number);
    train.depth = std::clamp(train.depth.value_or(most), 1U, std::max(most, 1U));
  }

  Pace pace() const {
    const Rate allowed = rate_ ? std::min(rate_->rate(), limit_) : limit_;
    return allowed < current().mean_rate ? Pace(allowed) : current().train.pace;
  }

  void repace(Time at) {
    if (train_) port_.repace(*train_, pace(), at);
  }

  void set_recovering(bool recovering) {
    if (std::exchange(recovering_, recovering) == recovering) return;
    recovering ? ++owner_.recovering_ : --owner_.recovering_;
  }

  /// Asks again for the responses that are missing.
  void ask_again(Time time, Duration reaction) {
    constexpr std::size_t crowd = 12;
    const bool joins = !recovering_;
    set_recovering(true);
    resume_from(time + owner_.jitter_.on(reaction));
    if (joins && owner_.recovering_ == crowd) owner_.stall_unharmed(time);
  }

  /// Sends the oldest unacknowledged packet alone, in a train that is stopped after it.
  void repeat_one(Time at) {
    end_repeat();
    const std::uint64_t into = acknowledged_.count() % current().packets_per_message;
    Train one = current().train;
    one.first_psn = one.first_psn + (acknowledged_.count() - into);
    one.messages = 1;
    one.window = one.depth = std::nullopt;
    one.ack_every = 1;
    one.start = at;
    one.pace = Train::longest_gap;
    repeat_ = {port_.start(one), one.first_psn + into};
    port_.rewind(repeat_->first, into, port_.clock().now());
  }

  void end_repeat() {
    if (const auto repeat = std::exchange(repeat_, std::nullopt))
      port_.stop(repeat->first, port_.clock().now());
  }

  void begin() {
    const Train& train = current().train;
    acknowledged_ = {train.verb, train.first_psn, train.messages * current().packets_per_message};
    sent_ = 0;
    resume_at_ = train.start;
    resume();
  }

  /// Gives the engine what is left of the current train.
  void launch() {
    const std::uint32_t packets = current().packets_per_message;
    const std::uint64_t first = resume_point();
    Train train = current().train;
    skipped_ = first - first % packets;
    train.first_psn = train.first_psn + skipped_;
    train.messages -= skipped_ / packets;
    train.start = std::max(resume_at_, port_.clock().now());
    train.pace = pace();
    train_ = port_.start(train);
    // A new train's window opens at its first packet, so with a short one the message starts again.
    const std::uint64_t into = first - skipped_;
    if (into > 0 && into < train.window.value_or(packets) && !needs_response(train.verb))
      port_.rewind(*train_, into, port_.clock().now());
  }

  void halt(Time at) {
    if (train_) port_.stop(*train_, at);
    train_.reset();
    end_repeat();
    timer_.clear();
    resumption_.clear();
    set_recovering(false);
  }

  void finish_train(Time time) {
    if (posted_.size() == 1) {
      status.complete = true;
      end(time);
      return;
    }
    halt(time);
    posted_.pop_front();
    begin();
  }

  void fail(std::string why) {
    status.failure = std::move(why);
    end(port_.clock().now());
  }

  std::uint64_t resume_point() const {
    const std::uint64_t packet = acknowledged_.count();
    const bool from_first = port_.reflexes().recovery == Recovery::go_back_0;
    return from_first ? packet - packet % current().packets_per_message : packet;
  }

  /// A change that waited in the engine would hold up those of other QPs.
  void resume_from(Time time) {
    resume_at_ = time;
    resumption_.set(time - port_.round_trip());
  }

  void resume() {
    awaited_ = static_cast<std::int64_t>(acknowledged_.count());
    timer_.clear();
    if (train_) {
      port_.rewind(*train_, resume_point() - skipped_, resume_at_);
    } else if (port_.has_room_for_train()) {
      launch();
    } else {
      resumption_.set(port_.clock().now() + 1us);
    }
  }

  void on_sent(const Record& record, const Packet& packet) {
    if (rate_) rate_->take(record, packet);
    if (repeat_ && repeat_->second == packet.psn) end_repeat();
    if (!reliable_) {
      if (++sent_ == current().train.messages * current().packets_per_message)
        finish_train(record.last_bit);
    } else if (packet.ack_request && train_) {
      // A packet that a rule dropped counts too: the sender cannot know that it was lost.
      const std::uint32_t psns = psns_of(packet, mtu_);
      awaited_ = std::max(awaited_, acknowledged_.index_of(packet.psn) + psns);
      if (outstanding() && !timer_.is_set()) start_timer(record.last_bit);
    }
  }

  bool outstanding() const { return std::cmp_greater(awaited_, acknowledged_.count()); }

  void on_answer(const Record& record, const Packet& answer) {
    const Time time = record.last_bit;
    const bool progress = acknowledged_.take(answer);
    if (progress) on_progress(time);
    if (progress && answer.kind() == PacketKind::response) owner_.responses_.tell(record);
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
    timer_.clear();
    if (outstanding() && train_) start_timer(time);
  }

  /// Takes an answer that names a packet which is still awaited.
  void recover(const Packet& answer, Time time, bool progress) {
    const bool names_next = answer.kind() == PacketKind::nak && acknowledged_.is_next(answer.psn);
    const bool by_host = needs_response(current().train.verb);
    if (names_next && answer.aeth.is_rnr_nak()) {
      wait_for_receiver(time + answer.aeth.rnr_wait());
    } else if (names_next && answer.is_sequence_nak()) {
      const std::optional<Duration> reaction = nak_reaction();
      if (!reaction || !(progress || spend_retry())) return;
      if (by_host) {
        ask_again(time, *reaction);
      } else if (owner_.personality_.tuning.selective_repeat) {
        repeat_one(time + owner_.jitter_.on(*reaction));
      } else {
        // The reflex is resending, and the first of those packets to ask for an ACK starts the
        // timer.
        awaited_ = static_cast<std::int64_t>(acknowledged_.count());
        timer_.clear();
      }
    } else if (by_host && !recovering_ && owner_.read_gap_reaction_ && spend_retry()) {
      // An implied NAK: an answer to something later means that a response was lost. All those
      // behind it say the same, until the missing one comes.
      ask_again(time, *owner_.read_gap_reaction_);
    }
  }

  /// The train is stopped, so that no sequence NAK can start it again too soon.
  void wait_for_receiver(Time until) {
    const std::optional<std::uint32_t> limit = owner_.personality_.tuning.rnr_retries;
    if (limit && rnr_retries_spent_++ >= *limit) {
      fail(fmt::format("the receiver was still not ready for packet {} after {} RNR retries",
                       acknowledged_.count(), *limit));
      return;
    }
    halt(port_.clock().now());
    resume_from(until);
  }

  void start_timer(Time from) {
    if (!timeout_) return;
    const auto backed_off =
        std::min<std::chrono::duration<double, std::pico>>(*timeout_ * backoff_, 240h);
    expiry_ = from + owner_.jitter_.on(std::chrono::round<Duration>(backed_off));
    timer_.set(expiry_);
  }

  void on_timeout() {
    const Time lagged = expiry_ + (owner_.lag_ ? owner_.lag_() : Duration::zero());
    if (lagged > port_.clock().now()) {
      timer_.set(lagged);
      return;
    }
    ++status.timeouts;
    backoff_ *= owner_.personality_.at<Share>(Trait::sender_timeout_backoff).value;
    if (!spend_retry()) return;
    resumption_.clear();
    resume_at_ = port_.earliest(1);
    resume();
  }

  bool spend_retry() {
    const std::optional<Count> limit = owner_.personality_.get<Count>(Trait::sender_retry_count);
    if (!limit || retries_spent_++ < limit->number) return true;
    fail(fmt::format("packet {} was still unacknowledged after {} retries", acknowledged_.count(),
                     limit->number));
    return false;
  }

  Requester& owner_;
  Port& port_;
  bool reliable_ = true;
  std::uint32_t mtu_ = 0;
  Priority priority_ = 0;
  std::optional<Psn> next_psn_;
  std::list<Posted> posted_;

  /// Of the current train. The engine's starts `skipped_` packets into it, and is gone during a
  /// wait.
  std::optional<TrainId> train_;
  std::uint64_t skipped_ = 0;
  std::uint64_t sent_ = 0;
  Acknowledged acknowledged_;
  /// One past the newest packet that has asked for an answer since the last rewind.
  std::int64_t awaited_ = 0;
  bool recovering_ = false;
  std::optional<std::pair<TrainId, Psn>> repeat_;

  std::optional<Duration> timeout_;
  /// What the timeouts since the last progress have made of it.
  double backoff_ = 1;
  Time expiry_;
  Timer timer_;
  Time resume_at_;
  Timer resumption_;
  std::int64_t retries_spent_ = 0;
  std::uint32_t rnr_retries_spent_ = 0;
  std::unique_ptr<RateControl> rate_;
  /// Its part of its traffic class's share.
  Rate limit_;
};

Requester::Requester(Port& port, const Personality& personality, Jitter jitter,
                     std::function<Duration()> lag)
    : port_(port),
      personality_(personality),
      jitter_(jitter),
      lag_(std::move(lag)),
      read_gap_reaction_(
          personality.host_reaction(Trait::sender_read_gap_reaction, port.round_trip())),
      qps_(std::make_unique<QpTable<Qp>>()),
      records_(port.listen([this](const Record& record) {
        // Its own requests, and the answers to them.
        if (!record.connection || !record.packet || record.sent() != record.packet->asks()) return;
        if (Qp* const qp = qps_->find(*record.connection)) on_record(record, *record.packet, *qp);
      })) {
  personality.host_reaction(Trait::sender_cnp_reaction, port.round_trip());
}

Requester::~Requester() = default;

void Requester::on_record(const Record& record, const Packet& packet, Qp& qp) {
  qp.take(record, packet);
  if (!packet.is_cnp() || !record.got_through()) return;
  const auto scope = static_cast<Sharing>(personality_.at<Choice>(Trait::sender_rate_scope).index);
  if (scope == Sharing::qp) return;
  for (Qp* const other : roll_) {
    if (other != &qp && (scope == Sharing::port || other->peer == qp.peer))
      other->overhear(record, packet);
  }
}

void Requester::share_line(Time at) {
  if (personality_.at<Flag>(Trait::sender_work_conserving).set) return;
  std::vector<Qp*> sending;
  std::vector<Demand> demands;
  for (Qp* const qp : roll_) {
    if (const std::optional<Demand> demand = qp->demand()) {
      sending.push_back(qp);
      demands.push_back(*demand);
    }
  }
  const std::vector<Rate> limits = class_shares(demands, port_.rate());
  for (std::size_t index = 0; index < sending.size(); ++index)
    sending[index]->limit_to(limits[index], at);
}

void Requester::stall_unharmed(Time from) {
  const auto stall = personality_.at<Duration>(Trait::sender_loss_stall);
  if (stall == Duration::zero()) return;
  const Time until = from + jitter_.on(stall);
  for (Qp* const qp : roll_) qp->stall(until);
}

void Requester::post(Train train, unsigned timeout_code) {
  if (needs_response(train.verb))
    personality_.host_reaction(Trait::sender_nak_reaction, port_.round_trip());
  Qp& qp = qps_->find_or_emplace(train.connection, *this);
  qp.post(std::move(train), timeout_code);
}

void Requester::cancel(Qpn qp, Time at) {
  if (Qp* const found = qps_->find(qp)) found->end(at);
}

void Requester::remove(Qpn qp) {
  cancel(qp, port_.clock().now());
  std::erase(roll_, qps_->find(qp));
  qps_->erase(qp);
}

const Requester::Status& Requester::status(Qpn qp) const {
  static const Status idle;
  const Qp* const found = qps_->find(qp);
  return found == nullptr ? idle : found->status;
}

}  // namespace rocelab
