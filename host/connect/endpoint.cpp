#include "connect/endpoint.hpp"

#include <bit>

#include "base/error.hpp"
#include "roles/reflexes.hpp"

namespace rocelab {

class Endpoint::Work final : public Job {
 public:
  Work(Endpoint& owner, const Workload& workload, const IpAddress& address)
      : owner_(owner), port_(owner.port_), workload_(workload) {
    for (std::uint32_t index = 0; index < workload.qps; ++index) {
      QpKey& own = keys_.emplace_back(
          tester_key(port_.open(), owner.opened_++, workload, address, port_.mac()));
      if (std::optional<Random>& random = owner.options_.random) {
        own.first_psn = workload.first_psn.value_or(Psn(random->next()));
        own.rkey = static_cast<std::uint32_t>(random->next());
        own.address = random->next() >> 29 << 12;
      }
    }
  }

  ~Work() override {
    for (const QpKey& own : keys_) {
      owner_.requester_.remove(own.qp);
      owner_.responder_.remove(own.qp);
      port_.close(own.qp);
    }
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void connect(const std::vector<QpKey>& peers) override {
    peers_ = peers;
    const bool by_host = takes_requests() && needs_host(workload_, owner_.options_);
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      QpKey& own = keys_[index];
      const QpKey& peer = peers.at(index);
      if (sends() && needs_response(workload_.verb) && peer.reads < workload_.depth) {
        throw RunError(
            "the receiver takes {0} READs or atomics at once; use a depth of {0} or less",
            peer.reads);
      }
      own.first_psn = peer.expects.value_or(own.first_psn);
      port_.connect(own.qp, connection_to(peer, own, workload_));
      owner_.responder_.accept(own.qp, access(own), by_host ? Answering::host : Answering::reflex,
                               owner_.options_.reply_limit);
    }
    if (!workload_.ping_pong()) return;
    messages_ = owner_.responder_.on_message([this](Qpn qp, const Message& /*message*/) {
      if (qp != keys_.front().qp) return;
      ++came_;
      post_one(port_.clock().now());
    });
  }

  void go(Time start) override {
    if (!sends()) return;
    start = std::max(start, port_.clock().now());
    if (workload_.ping_pong()) {
      post_one(start);
      return;
    }
    for (std::size_t index = 0; index < keys_.size(); ++index, start += workload_.stagger)
      owner_.requester_.post(train(index, start), workload_.timeout_code);
  }

  void stop(Time at) override {
    messages_.reset();
    for (const QpKey& own : keys_) owner_.requester_.cancel(own.qp, at);
  }

  Progress progress() override {
    if (!sends() && !workload_.ping_pong()) return Progress::over;
    for (; settled_ < keys_.size(); ++settled_) {
      const Requester::Status& status = owner_.requester_.status(keys_[settled_].qp);
      const bool echoed = !workload_.ping_pong() || came_ >= workload_.messages;
      if (!status.failure && !(status.complete && echoed)) return Progress::working;
    }
    return Progress::over;
  }

  std::optional<std::string> failure() const override {
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      const Qpn qp = keys_[index].qp;
      for (const auto& why :
           {owner_.requester_.status(qp).failure, owner_.responder_.failure(qp)}) {
        if (why)
          return fmt::format("the {}'s QP {} failed: {}", name_of(workload_.role), index, *why);
      }
    }
    return {};
  }

  std::uint64_t timeouts(std::size_t qp) const override {
    return owner_.requester_.status(keys_.at(qp).qp).timeouts;
  }

 private:
  bool sends() const { return workload_.role == Role::sender; }
  bool takes_requests() const { return !sends() || workload_.ping_pong(); }

  /// As perftest's, a QP allows only its workload's verb.
  Access access(const QpKey& own) const {
    if (!takes_requests()) return {};
    // perftest moves small messages about within a page, and the largest pages are this long.
    constexpr Bytes page{64U << 10};
    const Verb verb = workload_.verb;
    const bool buffers = is_send(verb) || verb == Verb::write_immediate;
    return {.writes = is_write(verb),
            .reads = verb == Verb::read,
            .atomics = is_atomic(verb),
            .address = own.address,
            .length = std::max(workload_.message_size, page),
            .rkey = own.rkey,
            .receive_size = buffers ? std::optional(workload_.message_size) : std::nullopt,
            .qkey = Workload::qkey,
            .reads_in_flight = own.reads};
  }

  Train train(std::size_t index, Time start) const {
    Train train = train_of(workload_, keys_[index], peers_[index], start);
    train.window = workload_.window;
    if (!train.window) train.depth = workload_.depth;
    train.ack_every = workload_.ack_every;
    // A window that is shorter than a message must still draw ACKs.
    if (train.window) {
      const std::uint32_t half = std::bit_floor(std::max(*train.window / 2, 1U));
      train.ack_every = std::min(half, workload_.ack_every.value_or(half));
    }
    return train;
  }

  /// ib_write_lat sees a message come by its last byte, which counts them.
  void post_one(Time start) {
    if (posted_ == workload_.messages) return;
    Train one = train(0, std::max(start, next_allowed_));
    one.messages = 1;
    if (const std::optional<Rate> limit = owner_.options_.reply_limit) {
      one.pace = *limit;
      const TrainShape shape(one, port_.connection(one.connection), port_.rate());
      next_allowed_ = one.start + shape.packets() * limit->time_of(shape.wire_bytes(0));
    }
    ++posted_;
    if (is_write(one.verb) && one.message_size.count > 0)
      one.payload.assign(one.message_size.count, static_cast<std::uint8_t>(posted_));
    owner_.requester_.post(std::move(one), workload_.timeout_code);
  }

  Endpoint& owner_;
  Port& port_;
  Workload workload_;
  std::vector<QpKey> keys_;
  std::vector<QpKey> peers_;
  std::size_t settled_ = 0;
  /// Of a ping-pong.
  std::uint64_t posted_ = 0;
  std::uint64_t came_ = 0;
  Time next_allowed_;
  Subscription messages_;
};

Endpoint::Endpoint(Port& port, EndpointOptions options)
    : port_(port),
      options_(std::move(options)),
      requester_(port, options_.personality, fork_jitter(), options_.lag),
      responder_(port, options_.personality, fork_jitter()) {
  arm_reflexes(port, options_.personality);
}

Jitter Endpoint::fork_jitter() {
  return options_.random ? Jitter(options_.jitter, options_.random->fork()) : Jitter();
}

bool Endpoint::needs_host(const Workload& workload, const EndpointOptions& options) {
  const bool may_lack_buffers = options.personality.tuning.receive_buffers &&
                                (is_send(workload.verb) || workload.verb == Verb::write_immediate);
  const bool checked = workload.rkey || workload.offset > Bytes();
  const bool ignores_duplicates =
      !options.personality.at<Flag>(Trait::receiver_acks_duplicates).set;
  return options.answering == Answering::host || ignores_duplicates || is_atomic(workload.verb) ||
         may_lack_buffers || checked || (workload.verb == Verb::read && options.reply_limit);
}

std::unique_ptr<Job> Endpoint::start(const Workload& workload, const IpAddress& address) {
  return std::make_unique<Work>(*this, workload, address);
}

void Job::pair_with(Job& other) {
  if (keys().empty()) {
    connect(other.keys());
    other.connect(keys());
  } else {
    other.connect(keys());
    connect(other.keys());
  }
}

}  // namespace rocelab
