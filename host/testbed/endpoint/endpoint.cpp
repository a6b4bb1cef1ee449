#include "testbed/endpoint/endpoint.hpp"

#include <bit>

#include "common/error.hpp"

namespace rocelab {

class Endpoint::EndpointJob final : public Job {
 public:
  EndpointJob(Endpoint& owner, const Workload& workload, const IpAddress& address)
      : owner_(owner), port_(owner.port_), workload_(workload) {
    for (std::uint32_t index = 0; index < workload.qps; ++index) {
      QpKey& own = keys_.emplace_back(
          tester_key(port_.open(), owner.qps_opened_++, workload, address, port_.mac()));
      if (std::optional<Random>& random = owner.options_.random) {
        own.first_psn = workload.first_psn.value_or(Psn(random->next()));
        own.rkey = static_cast<std::uint32_t>(random->next());
        // The buffer is at a page-aligned address of up to 47 bits, as in a Linux process.
        own.address = random->next() >> 29 << 12;
      }
    }
  }

  ~EndpointJob() override {
    for (const QpKey& own : keys_) {
      owner_.requester_.remove(own.qp);
      owner_.responder_.remove(own.qp);
      port_.close(own.qp);
    }
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void connect(const std::vector<QpKey>& peers) override {
    peers_ = peers;
    const bool host_answers = takes_requests() && needs_host(workload_, owner_.options_);
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      QpKey& own = keys_[index];
      const QpKey& peer = peers.at(index);
      if (sends() && needs_response(workload_.verb) && peer.reads < workload_.depth) {
        throw RunError(
            "the receiver takes {0} READs or atomics at once; use a depth of {0} or less",
            peer.reads);
      }
      own.first_psn = peer.expected_psn.value_or(own.first_psn);
      port_.connect(own.qp, connection_to(peer, own, workload_));
      owner_.responder_.accept(own.qp, access(own),
                               host_answers ? Answering::host : Answering::reflex,
                               owner_.options_.reply_limit);
    }
    if (!workload_.ping_pong()) return;
    on_message_ = owner_.responder_.on_message([this](Qpn qp, const Message& /*message*/) {
      if (qp != keys_.front().qp) return;
      ++messages_received_;
      post_ping_pong_message(port_.clock().now());
    });
  }

  void go(Time start) override {
    if (!sends()) return;
    start = std::max(start, port_.clock().now());
    if (workload_.ping_pong()) {
      post_ping_pong_message(start);
      return;
    }
    for (std::size_t index = 0; index < keys_.size(); ++index, start += workload_.stagger)
      owner_.requester_.post(train(index, start), workload_.timeout_code);
  }

  void stop(Time at) override {
    on_message_.reset();
    for (const QpKey& own : keys_) owner_.requester_.cancel(own.qp, at);
  }

  Progress progress() override {
    if (!sends() && !workload_.ping_pong()) return Progress::over;
    for (; qps_finished_ < keys_.size(); ++qps_finished_) {
      const Requester::Status& status = owner_.requester_.status(keys_[qps_finished_].qp);
      const bool echoed = !workload_.ping_pong() || messages_received_ >= workload_.messages;
      if (!status.failure && !(status.complete && echoed)) return Progress::working;
    }
    return Progress::over;
  }

  std::optional<std::string> failure() const override {
    for (std::size_t index = 0; index < keys_.size(); ++index) {
      const Qpn qp = keys_[index].qp;
      for (const auto& reason :
           {owner_.requester_.status(qp).failure, owner_.responder_.failure(qp)}) {
        if (reason)
          return fmt::format("the {}'s QP {} failed: {}", name_of(workload_.role), index, *reason);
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

  /// Returns a QP's access rights. Like perftest's QPs, it allows only its workload's verb.
  Access access(const QpKey& own) const {
    if (!takes_requests()) return {};
    // perftest cycles the addresses of small messages through one page, so the buffer must be as
    // long as the largest page.
    constexpr Bytes page{64U << 10};
    const Verb verb = workload_.verb;
    const bool uses_receive_buffers = is_send(verb) || verb == Verb::write_immediate;
    return {
        .writes = is_write(verb),
        .reads = verb == Verb::read,
        .atomics = is_atomic(verb),
        .address = own.address,
        .length = std::max(workload_.message_size, page),
        .rkey = own.rkey,
        .receive_size = uses_receive_buffers ? std::optional(workload_.message_size) : std::nullopt,
        .qkey = Workload::qkey,
        .reads_in_flight = own.reads};
  }

  Train train(std::size_t index, Time start) const {
    Train train = train_of(workload_, keys_[index], peers_[index], start);
    train.window = workload_.window;
    if (!train.window) train.depth = workload_.depth;
    train.ack_every = workload_.ack_every;
    // Request an ACK at least twice in each window, or a window shorter than a message would stall.
    if (train.window) {
      const std::uint32_t half_window = std::bit_floor(std::max(*train.window / 2, 1U));
      train.ack_every = std::min(half_window, workload_.ack_every.value_or(half_window));
    }
    return train;
  }

  /// Posts the next message of a latency test. ib_write_lat detects a WRITE by polling its last
  /// byte, so the payload is filled with the message's number.
  void post_ping_pong_message(Time start) {
    if (messages_posted_ == workload_.messages) return;
    Train ping = train(0, std::max(start, next_reply_time_));
    ping.messages = 1;
    if (const std::optional<Rate> limit = owner_.options_.reply_limit) {
      ping.pace = *limit;
      const TrainShape shape(ping, port_.connection(ping.connection), port_.rate());
      next_reply_time_ = ping.start + shape.packets() * limit->time_of(shape.wire_bytes(0));
    }
    ++messages_posted_;
    if (is_write(ping.verb) && ping.message_size.count > 0)
      ping.payload.assign(ping.message_size.count, static_cast<std::uint8_t>(messages_posted_));
    owner_.requester_.post(std::move(ping), workload_.timeout_code);
  }

  Endpoint& owner_;
  Port& port_;
  Workload workload_;
  std::vector<QpKey> keys_;
  std::vector<QpKey> peers_;
  /// The QPs before this index have completed or failed, so `progress` need not check them again.
  std::size_t qps_finished_ = 0;
  /// The remaining members are used only in a ping-pong latency test.
  std::uint64_t messages_posted_ = 0;
  std::uint64_t messages_received_ = 0;
  Time next_reply_time_;
  Subscription on_message_;
};

Endpoint::Endpoint(Port& port, EndpointOptions options)
    : port_(port),
      options_(std::move(options)),
      behaviour_(behaviour_of(options_.personality).nic),
      requester_(port, behaviour_, fork_jitter(), options_.lag),
      responder_(port, behaviour_, fork_jitter()) {
  port.arm(behaviour_.reflexes);
}

Jitter Endpoint::fork_jitter() {
  return options_.random ? Jitter(options_.jitter, behaviour_.spreads, options_.random->fork())
                         : Jitter();
}

bool Endpoint::needs_host(const Workload& workload, const EndpointOptions& options) {
  const NicBehaviour behaviour = behaviour_of(options.personality).nic;
  const bool may_lack_buffers = behaviour.receive_queue.buffers &&
                                (is_send(workload.verb) || workload.verb == Verb::write_immediate);
  const bool needs_access_checks = workload.rkey || workload.offset > Bytes();
  const bool departs_from_reflexes = !behaviour.acks_duplicates ||
                                     behaviour.reordering.window != 0U ||
                                     behaviour.ack_coalescing > 1;
  return options.answering == Answering::host || departs_from_reflexes ||
         is_atomic(workload.verb) || may_lack_buffers || needs_access_checks ||
         (workload.verb == Verb::read && (options.reply_limit || behaviour.read_depth));
}

std::unique_ptr<Job> Endpoint::start(const Workload& workload, const IpAddress& address) {
  return std::make_unique<EndpointJob>(*this, workload, address);
}

}  // namespace rocelab
