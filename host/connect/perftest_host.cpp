#include "connect/perftest_host.hpp"

#include <bit>

#include "base/error.hpp"
#include "connect/control_channel.hpp"
#include "connect/perftest_key.hpp"
#include "connect/process.hpp"

namespace rocelab {
namespace {

constexpr std::uint64_t fewest_messages = 5;
constexpr std::uint64_t most_messages = 100'000'000;
constexpr Duration time_to_type = 10min;

}  // namespace

/// One perftest process, and our half of its exchange. In each step it writes, and we answer with
/// as many bytes.
class PerftestHost::PerftestJob final : public Job {
 public:
  PerftestJob(const PerftestHost& host, const Workload& workload, const std::vector<QpKey>& tester)
      : settings_(host.settings_),
        loop_(host.loop_),
        channel_(host.io_, settings_.control),
        first_key_(format_perftest_key(tester.front())) {
    launch(host, workload);
    agree_on_basics(workload);
    for (const QpKey& own : tester) keys_.push_back(exchange_keys(own));
    // perftest connects its QPs between the two rounds.
    for (const QpKey& own : tester) exchange_keys(own);
    await_message("wait for the start", perftest_key_bytes);
  }

  const std::vector<QpKey>& keys() const override { return keys_; }

  void go() override { exchange("start", first_key_); }

  void finish() override {
    exchange("report its end", first_key_);
    // Message size and count, then peak and mean bandwidth and message rate, which it only prints.
    for (int field = 0; field < 5; ++field) exchange("report its results", std::string(8, '\0'));
    exchange("close", first_key_);
    if (!process_) return;
    loop_.run_until([&] { return process_->status().has_value(); },
                    loop_.now() + settings_.timeout);
    if (process_->status() != 0) fail("exit cleanly");
  }

  std::optional<std::string> failure() const override {
    if (!launch_failed()) return {};
    return fmt::format("{}: perftest ended with status {}{}", settings_.place, status(), output());
  }

 private:
  int status() const { return process_ ? process_->status().value_or(0) : 0; }
  bool launch_failed() const { return status() != 0; }
  bool launch_ended() const { return process_ && process_->status(); }
  std::string output() const { return process_ ? process_->last_output() : ""; }

  void launch(const PerftestHost& host, const Workload& workload) {
    command_ = settings_.launch.value_or(Words{});
    for (std::string& word : host.command(workload, channel_.port()))
      command_.push_back(std::move(word));
    if (!settings_.launch) {
      host.announce_(
          fmt::format("Run this on {}:\n  {}", to_text(settings_.address), shell_line(command_)));
    } else {
      try {
        process_.emplace(host.io_, command_);
      } catch (const RunError& error) {
        throw RunError("{}: launch failed: {}; correct the bench's launch", settings_.place,
                       error.what());
      }
    }
    loop_.run_until([&] { return channel_.connected() || launch_ended(); },
                    loop_.now() + (process_ ? settings_.timeout : time_to_type));
    if (!channel_.connected()) fail(fmt::format("connect to {}", to_text(settings_.control)));
  }

  void agree_on_basics(const Workload& workload) {
    // Newer versions fall back to this one's exchange.
    std::string version = "6.06";
    version.resize(16);
    exchange("send its version", version);
    for (const char* step : {"send its page size", "send its cache line size"}) {
      await_message(step, 4);
      channel_.send(channel_.take(4));
    }
    const char mtu_code = static_cast<char>('0' + std::bit_width(workload.mtu) - 8);
    const std::string offered = exchange("send its MTU", {mtu_code, '\0'});
    if (offered[0] < '1' || offered[0] > '5') not_perftest();
    if (offered[0] < mtu_code) {
      throw RunError("{}: its RDMA MTU is {}, below the {} asked for; raise its interface's MTU",
                     settings_.place, 128 << (offered[0] - '0'), workload.mtu);
    }
  }

  QpKey exchange_keys(const QpKey& own) {
    const std::optional<QpKey> key =
        parse_perftest_key(exchange("send its QP keys", format_perftest_key(own)));
    if (!key) not_perftest();
    if (key->ip != settings_.address) {
      throw RunError(
          "{}: its QP has the address {}, not {}; set gid_index to that address's RoCE v2 entry, "
          "which ibv_devinfo -v lists",
          settings_.place, to_text(key->ip), to_text(settings_.address));
    }
    return *key;
  }

  std::string exchange(const char* step, const std::string& answer) {
    await_message(step, answer.size());
    channel_.send(answer);
    return channel_.take(answer.size());
  }

  void await_message(const char* step, std::size_t size) {
    loop_.run_until(
        [&] { return channel_.available() >= size || channel_.closed() || launch_failed(); },
        loop_.now() + settings_.timeout);
    if (channel_.available() < size) fail(step);
  }

  [[noreturn]] void not_perftest() const {
    throw RunError(
        "{}: what connected does not speak perftest's exchange; use a perftest from 5.70 on, "
        "other than 6.28{}",
        settings_.place, output());
  }

  [[noreturn]] void fail(const std::string& step) {
    // perftest closes its socket before it says why.
    if (process_ && channel_.closed())
      loop_.run_until([&] { return launch_ended(); }, loop_.now() + 2s);
    const std::string cause = launch_ended() ? fmt::format("launch ended with status {}", status())
                              : channel_.closed()
                                  ? "it closed its connection"
                                  : fmt::format("no answer within {}", to_text(settings_.timeout));
    const char* const cure =
        launch_ended() || channel_.closed()
            ? "try this command by hand"
            : "check that the host reaches tester.control, or raise tester.timeout, "
              "and try this command by hand";
    throw RunError("{}: perftest did not {}: {}; {}:\n  {}{}", settings_.place, step, cause, cure,
                   shell_line(command_), output());
  }

  const PerftestSettings& settings_;
  Loop& loop_;
  Words command_;
  std::optional<Process> process_;
  ControlChannel
      channel_;  // closed before the process is ended, so that a remote perftest exits too
  std::string first_key_;
  std::vector<QpKey> keys_;
};

PerftestHost::PerftestHost(Io& io, Loop& loop, Neighbours& neighbours, PerftestSettings settings,
                           Announce announce)
    : io_(io),
      loop_(loop),
      neighbours_(neighbours),
      settings_(std::move(settings)),
      announce_(std::move(announce)) {}

void PerftestHost::check(const Workload& workload) const {
  if (workload.ip != IpVersion::v4 || workload.vlan) {
    throw InputError("real hosts are reached over untagged IPv4 only; remove ip and vlan");
  }
  if (workload.message_size >= Train::largest_message) {
    throw InputError("perftest takes messages under 2GiB; use a smaller message_size");
  }
  if (workload.role != Role::sender) return;
  if (workload.first_psn || !std::holds_alternative<LineRate>(workload.pace)) {
    throw InputError(
        "perftest cannot be given a first PSN or a pace; remove first_psn, rate and gap");
  }
  if (workload.messages < fewest_messages || workload.messages > most_messages ||
      workload.message_size.count == 0) {
    throw InputError(
        "perftest sends {} to {} messages of at least 1B; change messages or message_size",
        fewest_messages, most_messages);
  }
}

Mac PerftestHost::mac() {
  const Duration patience = std::min<Duration>(settings_.timeout, 5s);
  const std::optional<Mac> mac = neighbours_.resolve(settings_.address, patience);
  if (!mac) {
    throw RunError(
        "{}: the host at {} did not answer ARP within {}; check its address, and that it is on the "
        "network of tester.interface",
        settings_.place, to_text(settings_.address), to_text(patience));
  }
  return *mac;
}

std::unique_ptr<Job> PerftestHost::start(const Workload& workload,
                                         const std::vector<QpKey>& tester) {
  return std::make_unique<PerftestJob>(*this, workload, tester);
}

Words PerftestHost::command(const Workload& workload, std::uint16_t port) const {
  // -F: no warning about the CPU's clock. -N: no peak rate, whose cost is quadratic.
  Words words{"ib_write_bw", "-F", "-N"};
  const auto add = [&](const char* flag, const auto& value) {
    words.emplace_back(flag);
    words.push_back(fmt::format("{}", value));
  };
  if (settings_.device) add("-d", *settings_.device);
  if (settings_.gid_index) add("-x", *settings_.gid_index);
  add("-q", workload.qps);
  add("-n", std::clamp(workload.messages, fewest_messages, most_messages));
  add("-s", std::max<std::uint64_t>(workload.message_size.count, 1));
  add("-t", workload.depth);
  add("-m", workload.mtu);
  add("-u", workload.timeout_code);
  add("--tclass", unsigned{workload.traffic_class});
  add("-p", port);
  if (workload.role == Role::receiver) words.emplace_back("--reversed");
  words.push_back(to_text(settings_.control));
  return words;
}

}  // namespace rocelab
