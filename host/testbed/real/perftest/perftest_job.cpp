#include "testbed/real/perftest/perftest_job.hpp"

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "testbed/real/cm/message_qp.hpp"
#include "testbed/real/perftest/control_channel.hpp"
#include "testbed/real/perftest/perftest_command.hpp"
#include "testbed/real/perftest/request_refuser.hpp"
#include "wire/mtu_code.hpp"
#include "wire/perftest_key.hpp"

namespace rocelab {
namespace {

/// Speaks perftest's control protocol. In each step one side writes, and the other answers with the
/// same number of bytes. The host writes first, unless it is the server under RDMA CM.
class PerftestJob final : public Job {
 public:
  PerftestJob(const Attachment& attachment, const HostSettings& settings, const Route& route,
              const Workload& workload)
      : attachment_(attachment),
        settings_(settings),
        route_(route),
        workload_(workload),
        host_writes_first_(!workload.cm || is_perftest_client(workload)) {}

  // perftest may be waiting on its TCP connection, or may be sending. To stop it in either state,
  // the destructor closes the connection and also NAKs its requests.
  ~PerftestJob() override {
    if (!tool_) return;
    auto* const socket = dynamic_cast<ControlChannel*>(channel_.get());
    if (socket != nullptr) socket->stop_sending();
    const auto refuse_requests = [&] {
      if (refuser_) refuser_->refuse();
    };
    tool_->end(refuse_requests, [&] { return socket != nullptr && socket->closed(); });
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void connect(const std::vector<QpKey>& peers) override {
    try {
      exchange_keys(peers);
    } catch (const RunError& error) {
      // perftest registers twice its message size for each QP, before it sends its keys.
      const Bytes buffer{2 * workload_.message_size.count * workload_.qps};
      const bool has_quit = tool_ && (tool_->ended() || (channel_ && channel_->closed()));
      // Failed registration is the likely cause only if perftest quit before it sent a key, and the
      // buffer is large.
      if (is_interrupted() || !has_quit || !keys_.empty() || buffer < Bytes{1U << 20}) throw;
      throw Unreachable(
          "the host may be unable to register {}; check its ulimit -l and its free memory. {}",
          to_text(buffer), error.what());
    }
  }

  /// Connects two real hosts. Neither's keys are known in advance, so each is relayed as it
  /// arrives.
  void pair_with(Job& other) override {
    auto* const peer_job = dynamic_cast<PerftestJob*>(&other);
    if (peer_job == nullptr) {
      Job::pair_with(other);
      return;
    }
    for (PerftestJob* const job : {this, peer_job}) job->begin();
    for (std::uint32_t index = 0; index < workload_.qps; ++index) {
      for (PerftestJob* const job : {this, peer_job})
        job->keys_.push_back(
            job->decode(job->receive("send its QP keys", perftest_key_bytes), nullptr));
      limit_reads(keys_.back(), peer_job->keys_.back());
      limit_reads(peer_job->keys_.back(), keys_.back());
      channel_->send(encode(peer_job->keys_.back()));
      peer_job->channel_->send(encode(keys_.back()));
    }
    finish_handshake(peer_job->keys_);
    peer_job->finish_handshake(keys_);
  }

  void go(Time /*start*/) override {
    exchange("start", first_key_);
    if (auto* const message_qp = dynamic_cast<MessageQp*>(channel_.get()))
      message_qp->keep_bytes(false);
  }

  Progress progress() override {
    if (workload_.role == Role::receiver || channel_->available() > 0 || channel_->closed() ||
        tool_->ended()) {
      return Progress::over;
    }
    return host_writes_first_ ? Progress::working : Progress::unknown;
  }

  void finish() override {
    if (!workload_.latency && !is_send(workload_.verb)) {
      exchange("report its end", first_key_);
      // perftest sends five results, and only prints the peer's: message size and count, peak and
      // mean bandwidth, and message rate.
      for (int field = 0; field < 5; ++field) exchange("report its results", std::string(8, '\0'));
    }
    if (!workload_.latency || !is_write(workload_.verb)) exchange("close", first_key_);
    if (manager_) {
      attachment_.loop.run_until([&] { return tool_->ended(); }, attachment_.loop.now() + 500ms);
      manager_->disconnect();
    }
    tool_->await_exit();
  }

  std::optional<std::string> failure() const override {
    return tool_ ? tool_->failure() : std::nullopt;
  }

 private:
  /// Launches perftest, waits for its control connection, and agrees on the version and the MTU.
  void begin() {
    const auto launch = [&](std::uint16_t port) {
      tool_ = std::make_unique<Launch>(attachment_, settings_, "perftest",
                                       perftest_command(settings_, workload_, std::to_string(port)),
                                       workload_.cm);
    };
    if (workload_.cm) {
      manager_ = std::make_unique<ConnectionManager>(attachment_.port, route_, workload_,
                                                     !host_writes_first_);
      auto message_qp = std::make_unique<MessageQp>(attachment_, *manager_, route_,
                                                    workload_.traffic_class, Access());
      launch(manager_->port_number());
      message_qp->connect(*tool_, 0);
      channel_ = std::move(message_qp);
    } else {
      auto socket = std::make_unique<ControlChannel>(attachment_.io, settings_.control);
      launch(socket->port());
      tool_->await(fmt::format("connect to {}", to_text(settings_.control)),
                   [&] { return socket->connected(); });
      channel_ = std::move(socket);
    }
    negotiate();
  }

  void exchange_keys(std::vector<QpKey> peers) {
    begin();
    const std::vector<ConnectionManager::Parameters> negotiated = connect_through_cm(peers);
    for (std::size_t index = 0; index < peers.size(); ++index) {
      const std::string ours = encode(peers[index]);
      if (!host_writes_first_) channel_->send(ours);
      keys_.push_back(decode(receive("send its QP keys", ours.size()),
                             workload_.cm ? &negotiated[index] : nullptr));
      limit_reads(peers[index], keys_.back());
      if (host_writes_first_) channel_->send(encode(peers[index]));
    }
    finish_handshake(peers);
  }

  /// Lowers the READ limit that is `offered` to a host to the one in the `host`'s own key. perftest
  /// gives its QP whatever limit the peer offers, without checking that the NIC supports that many.
  void limit_reads(QpKey& offered, const QpKey& host) const {
    if (needs_response(workload_.verb) && host.reads > 0)
      offered.reads = std::min(offered.reads, host.reads);
  }

  void negotiate() {
    // The tester claims to be perftest 6.06. Later versions fall back to its protocol, except 6.28.
    // The version field is 16 bytes long.
    std::string version = "6.06";
    version.resize(16);
    const bool sends_parameters = exchange("send its version", version).starts_with("6.28");
    // perftest uses the larger of the two sides' values, so zero leaves it with its own.
    for (const char* step : {"send its page size", "send its cache line size"})
      exchange(step, std::string(4, '\0'));
    // The MTU is sent as the digit of its verbs code, from 1 (256 bytes) to 5 (4,096).
    const char mtu_code = static_cast<char>('0' + code_of_mtu(workload_.mtu));
    const std::string offered = exchange("send its MTU", {mtu_code, '\0'});
    if (offered[0] < '1' || offered[0] > '5') throw_not_perftest();
    if (offered[0] < mtu_code) {
      throw RunError("{}: its RDMA MTU is {}, below the {} asked for; raise its interface's MTU",
                     settings_.place, mtu_of_code(offered[0] - '0'), workload_.mtu);
    }
    if (sends_parameters) echo_parameters();
  }

  /// perftest 6.28 sends its parameters as a C struct, whose size depends on its build, and
  /// requires the peer's to be equal. So send the same bytes back.
  void echo_parameters() {
    if (!host_writes_first_) {
      throw RunError(
          "{}: perftest 6.28 cannot be a server under RDMA CM; use another version, or remove "
          "\"cm\"",
          settings_.place);
    }
    constexpr std::size_t min_struct_bytes = 256;
    tool_->await_bytes("send its parameters", *channel_, min_struct_bytes);
    channel_->send(channel_->take(channel_->available()));
  }

  std::vector<ConnectionManager::Parameters> connect_through_cm(const std::vector<QpKey>& peers) {
    std::vector<ConnectionManager::Parameters> negotiated;
    if (!manager_) return negotiated;
    const std::string empty_key(perftest_binary_key_bytes, '\0');
    exchange("prepare its QPs", empty_key);
    for (const QpKey& peer : peers) {
      const auto reads = static_cast<std::uint8_t>(needs_response(workload_.verb) ? peer.reads : 0);
      const std::uint32_t mtu =
          negotiated.emplace_back(manager_->establish(*tool_, peer.qp, reads)).mtu;
      if (mtu == workload_.mtu) continue;
      throw RunError(
          "{0}: under RDMA CM its interface decides the MTU, which is {1}; use mtu = {1}",
          settings_.place, mtu);
    }
    exchange("connect its QPs", empty_key);
    return negotiated;
  }

  /// perftest connects its QPs between two rounds of keys. The latency and SEND tools have one more
  /// handshake in between.
  void finish_handshake(const std::vector<QpKey>& peers) {
    first_key_ = encode(peers.front());
    if (workload_.role == Role::sender && workload_.service == Service::rc)
      refuser_.emplace(attachment_.port, route_, workload_.traffic_class, keys_, peers);
    if (workload_.latency || is_send(workload_.verb)) exchange("connect its QPs", first_key_);
    for (const QpKey& peer : peers) exchange("connect its QPs", encode(peer));
    if (host_writes_first_) tool_->await_bytes("wait for the start", *channel_, first_key_.size());
  }

  std::string encode(const QpKey& key) const {
    return workload_.cm ? format_binary_perftest_key(key) : format_perftest_key(key);
  }

  /// Parses a key from the host. Under RDMA CM, `negotiated` supplies the QP number and the PSNs.
  QpKey decode(const std::string& text, const ConnectionManager::Parameters* negotiated) const {
    std::optional<QpKey> key =
        workload_.cm ? parse_binary_perftest_key(text) : parse_perftest_key(text);
    if (!key) throw_not_perftest();
    key->mac = route_.destination_mac;
    if (negotiated != nullptr) {
      key->qp = negotiated->peer_qp;
      key->first_psn = negotiated->peer_first_psn;
      key->expected_psn = negotiated->own_first_psn;
      key->ip = settings_.address;
    }
    if (key->ip != settings_.address) {
      throw RunError(
          "{}: its QP has the address {}, not {}; set \"gid_index\" to that address's RoCE v2 "
          "entry, which ibv_devinfo -v lists",
          settings_.place, to_text(key->ip), to_text(settings_.address));
    }
    return *key;
  }

  std::string receive(const char* step, std::size_t size) {
    tool_->await_bytes(step, *channel_, size);
    return channel_->take(size);
  }

  /// Sends `ours`, and returns as many bytes from the host. `step` completes the error message
  /// "perftest did not ...".
  std::string exchange(const char* step, const std::string& ours) {
    if (!host_writes_first_) channel_->send(ours);
    std::string theirs = receive(step, ours.size());
    if (host_writes_first_) channel_->send(ours);
    return theirs;
  }

  [[noreturn]] void throw_not_perftest() const {
    throw RunError(
        "{}: the program that connected does not speak perftest's protocol; use a perftest from "
        "5.70 on{}",
        settings_.place, tool_->output());
  }

  const Attachment& attachment_;
  const HostSettings& settings_;
  Route route_;
  Workload workload_;
  bool host_writes_first_;
  std::unique_ptr<ConnectionManager> manager_;
  std::unique_ptr<Launch> tool_;
  std::unique_ptr<Channel> channel_;
  /// The encoded key of the peer's first QP. perftest also exchanges a key to synchronise at each
  /// later step.
  std::string first_key_;
  std::vector<QpKey> keys_;
  /// Set if the host is an RC sender, which the destructor may have to stop with NAKs.
  std::optional<RequestRefuser> refuser_;
};

}  // namespace

std::unique_ptr<Job> start_perftest(const Attachment& attachment, const HostSettings& settings,
                                    const Route& route, const Workload& workload) {
  return std::make_unique<PerftestJob>(attachment, settings, route, workload);
}

}  // namespace rocelab
