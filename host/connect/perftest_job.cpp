#include "connect/perftest_job.hpp"

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "connect/control_channel.hpp"
#include "connect/messenger.hpp"
#include "connect/perftest_command.hpp"
#include "connect/perftest_key.hpp"
#include "connect/request_refuser.hpp"
#include "wire/mtu_code.hpp"

namespace rocelab {
namespace {

/// In each step one side writes, and the other answers with as many bytes. The host goes first,
/// unless it is a server under RDMA CM.
class PerftestJob final : public Job {
 public:
  PerftestJob(const Attachment& attachment, const HostSettings& settings, const Route& route,
              const Workload& workload)
      : attachment_(attachment),
        settings_(settings),
        route_(route),
        workload_(workload),
        host_first_(!workload.cm || is_perftest_client(workload)) {}

  // perftest is either waiting on its TCP connection or sending, so it is told to end in both ways.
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
      if (is_interrupted() || !has_quit || !keys_.empty() || buffer < Bytes{1U << 20}) throw;
      throw Unreachable(
          "the host may be unable to register {}; check its ulimit -l and its free memory. {}",
          to_text(buffer), error.what());
    }
  }

  /// Neither host has keys to give beforehand, so each key is passed on as it comes.
  void pair_with(Job& other) override {
    auto* const twin = dynamic_cast<PerftestJob*>(&other);
    if (twin == nullptr) {
      Job::pair_with(other);
      return;
    }
    for (PerftestJob* const job : {this, twin}) job->begin();
    for (std::uint32_t index = 0; index < workload_.qps; ++index) {
      for (PerftestJob* const job : {this, twin})
        job->keys_.push_back(
            job->decode(job->receive("send its QP keys", perftest_key_bytes), nullptr));
      limit_reads(keys_.back(), twin->keys_.back());
      limit_reads(twin->keys_.back(), keys_.back());
      channel_->send(encode(twin->keys_.back()));
      twin->channel_->send(encode(keys_.back()));
    }
    settle(twin->keys_);
    twin->settle(keys_);
  }

  void go(Time /*start*/) override {
    exchange("start", first_key_);
    if (auto* const messenger = dynamic_cast<Messenger*>(channel_.get()))
      messenger->keep_bytes(false);
  }

  Progress progress() override {
    if (workload_.role == Role::receiver || channel_->available() > 0 || channel_->closed() ||
        tool_->ended()) {
      return Progress::over;
    }
    return host_first_ ? Progress::working : Progress::unknown;
  }

  void finish() override {
    if (!workload_.latency && !is_send(workload_.verb)) {
      exchange("report its end", first_key_);
      // Message size and count, then peak and mean bandwidth and message rate, which it only
      // prints.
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
  void begin() {
    const auto launch = [&](std::uint16_t port) {
      tool_ = std::make_unique<Launch>(attachment_, settings_, "perftest",
                                       perftest_command(settings_, workload_, std::to_string(port)),
                                       workload_.cm);
    };
    if (workload_.cm) {
      manager_ =
          std::make_unique<ConnectionManager>(attachment_.port, route_, workload_, !host_first_);
      auto messenger = std::make_unique<Messenger>(attachment_, *manager_, route_,
                                                   workload_.traffic_class, Access());
      launch(manager_->port_number());
      messenger->connect(*tool_, 0);
      channel_ = std::move(messenger);
    } else {
      auto socket = std::make_unique<ControlChannel>(attachment_.io, settings_.control);
      launch(socket->port());
      tool_->await(fmt::format("connect to {}", to_text(settings_.control)),
                   [&] { return socket->connected(); });
      channel_ = std::move(socket);
    }
    agree_on_basics();
  }

  void exchange_keys(std::vector<QpKey> peers) {
    begin();
    const std::vector<ConnectionManager::Terms> settled = connect_through_cm(peers);
    for (std::size_t index = 0; index < peers.size(); ++index) {
      const std::string ours = encode(peers[index]);
      if (!host_first_) channel_->send(ours);
      keys_.push_back(decode(receive("send its QP keys", ours.size()),
                             workload_.cm ? &settled[index] : nullptr));
      limit_reads(peers[index], keys_.back());
      if (host_first_) channel_->send(encode(peers[index]));
    }
    settle(peers);
  }

  /// perftest makes its peer's figure its own QP's limit on READs in flight, without checking that
  /// its NIC allows so many. Its own key says how many the NIC does allow.
  void limit_reads(QpKey& offered, const QpKey& host) const {
    if (needs_response(workload_.verb) && host.reads > 0)
      offered.reads = std::min(offered.reads, host.reads);
  }

  void agree_on_basics() {
    // Later versions fall back to this one's exchange, all but one.
    std::string version = "6.06";
    version.resize(16);
    const bool negotiates = exchange("send its version", version).starts_with("6.28");
    // The larger of the two sides' is used.
    for (const char* step : {"send its page size", "send its cache line size"})
      exchange(step, std::string(4, '\0'));
    const char mtu_code = static_cast<char>('0' + code_of_mtu(workload_.mtu));
    const std::string offered = exchange("send its MTU", {mtu_code, '\0'});
    if (offered[0] < '1' || offered[0] > '5') not_perftest();
    if (offered[0] < mtu_code) {
      throw RunError("{}: its RDMA MTU is {}, below the {} asked for; raise its interface's MTU",
                     settings_.place, mtu_of_code(offered[0] - '0'), workload_.mtu);
    }
    if (negotiates) echo_parameters();
  }

  /// They are a C struct, whose size depends on how perftest was built, and must equal ours.
  void echo_parameters() {
    if (!host_first_) {
      throw RunError(
          "{}: perftest 6.28 cannot be a server under RDMA CM; use another version, or remove cm",
          settings_.place);
    }
    constexpr std::size_t shortest = 256;
    tool_->await_bytes("send its parameters", *channel_, shortest);
    channel_->send(channel_->take(channel_->available()));
  }

  std::vector<ConnectionManager::Terms> connect_through_cm(const std::vector<QpKey>& peers) {
    std::vector<ConnectionManager::Terms> settled;
    if (!manager_) return settled;
    const std::string nothing(perftest_binary_key_bytes, '\0');
    exchange("prepare its QPs", nothing);
    for (const QpKey& peer : peers) {
      const auto reads = static_cast<std::uint8_t>(needs_response(workload_.verb) ? peer.reads : 0);
      const std::uint32_t mtu =
          settled.emplace_back(manager_->establish(*tool_, peer.qp, reads)).mtu;
      if (mtu == workload_.mtu) continue;
      throw RunError(
          "{0}: under RDMA CM its interface decides the MTU, which is {1}; use mtu = {1}",
          settings_.place, mtu);
    }
    exchange("connect its QPs", nothing);
    return settled;
  }

  /// perftest connects its QPs between two rounds of keys, and some tools wait once more on the
  /// way.
  void settle(const std::vector<QpKey>& peers) {
    first_key_ = encode(peers.front());
    if (workload_.role == Role::sender && workload_.service == Service::rc)
      refuser_.emplace(attachment_.port, route_, workload_.traffic_class, keys_, peers);
    if (workload_.latency || is_send(workload_.verb)) exchange("connect its QPs", first_key_);
    for (const QpKey& peer : peers) exchange("connect its QPs", encode(peer));
    if (host_first_) tool_->await_bytes("wait for the start", *channel_, first_key_.size());
  }

  std::string encode(const QpKey& key) const {
    return workload_.cm ? format_binary_perftest_key(key) : format_perftest_key(key);
  }

  QpKey decode(const std::string& text, const ConnectionManager::Terms* settled) const {
    std::optional<QpKey> key =
        workload_.cm ? parse_binary_perftest_key(text) : parse_perftest_key(text);
    if (!key) not_perftest();
    key->mac = route_.destination_mac;
    if (settled != nullptr) {
      key->qp = settled->peer_qp;
      key->first_psn = settled->peer_first_psn;
      key->expects = settled->own_first_psn;
      key->ip = settings_.address;
    }
    if (key->ip != settings_.address) {
      throw RunError(
          "{}: its QP has the address {}, not {}; set gid_index to that address's RoCE v2 entry, "
          "which ibv_devinfo -v lists",
          settings_.place, to_text(key->ip), to_text(settings_.address));
    }
    return *key;
  }

  std::string receive(const char* step, std::size_t size) {
    tool_->await_bytes(step, *channel_, size);
    return channel_->take(size);
  }

  std::string exchange(const char* step, const std::string& ours) {
    if (!host_first_) channel_->send(ours);
    std::string theirs = receive(step, ours.size());
    if (host_first_) channel_->send(ours);
    return theirs;
  }

  [[noreturn]] void not_perftest() const {
    throw RunError(
        "{}: what connected does not speak perftest's exchange; use a perftest from 5.70 on{}",
        settings_.place, tool_->output());
  }

  const Attachment& attachment_;
  const HostSettings& settings_;
  Route route_;
  Workload workload_;
  bool host_first_;
  std::unique_ptr<ConnectionManager> manager_;
  std::unique_ptr<Launch> tool_;
  std::unique_ptr<Channel> channel_;
  std::string first_key_;
  std::vector<QpKey> keys_;
  std::optional<RequestRefuser> refuser_;
};

}  // namespace

std::unique_ptr<Job> start_perftest(const Attachment& attachment, const HostSettings& settings,
                                    const Route& route, const Workload& workload) {
  return std::make_unique<PerftestJob>(attachment, settings, route, workload);
}

}  // namespace rocelab
