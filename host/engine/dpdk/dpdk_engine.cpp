#include "engine/dpdk/dpdk_engine.hpp"

#include "common/error.hpp"
#include "engine/dpdk/poller.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {

/// One polling core's memory, allocated before the first frame. The heap is used again only if the
/// queues outgrow it.
class DpdkEngine::CoreMemory {
 public:
  CoreMemory() { workspace.stock(2 * Port::max_held, ethernet::longest); }

 private:
  std::pmr::monotonic_buffer_resource arena_{std::size_t{32} << 20};
  std::pmr::unsynchronized_pool_resource pool_{&arena_};

 public:
  Workspace workspace{&pool_};
};

/// The Port of one DPDK device. It talks to the device's Poller through a Mailbox.
class DpdkEngine::DpdkPort final : public CommandPort {
 public:
  DpdkPort(DpdkEngine& owner, Loop& loop, const CoreClock& clock, const DpdkPortSetup& config,
           Workspace& workspace)
      : CommandPort(loop, config.setup),
        poller(*config.nic, clock, workspace, config.setup, config.timing, config.tap != nullptr),
        owner_(owner),
        core_clock_(clock),
        config_(config),
        subscription_(loop.add_poller([this] { read_records(); })) {
    config_.nic->clear();
    initial_counts_ = config_.nic->counts();
  }

  Duration round_trip() const override {
    return 2 * config_.timing.host_latency + config_.timing.lead;
  }
  Duration resolution() const override { return config_.timing.resolution; }
  /// Allows each command half of Timing::host_latency, but no more than 5 us.
  Time earliest(std::size_t commands) const override {
    const Timing& timing = config_.timing;
    return core_clock_.now() + timing.lead + timing.host_latency +
           static_cast<std::int64_t>(commands) * std::min<Duration>(timing.host_latency / 2, 5us);
  }

  Counters counters() override {
    Counters counters = report().statistics.counters;
    counters.bad_fcs += counts().damaged;
    return counters;
  }
  Histogram histogram(Latency latency) override { return report().statistics.histogram(latency); }

  TimingQuality timing_quality() {
    TimingQuality quality = report().quality;
    const NicCounts nic = counts();
    quality.pacing = pacing_names().at(static_cast<std::size_t>(config_.timing.pacing));
    quality.stamps = config_.nic->facts().has_rx_timestamps ? "nic" : "tsc";
    quality.cores = {config_.core};
    quality.resolution = resolution();
    quality.partial_sends = nic.partial_sends;
    quality.empty_pool = nic.empty_pool;
    quality.missed = nic.missed;
    return quality;
  }

  std::optional<std::string> invalidity() {
    const CoreReport& core = report();
    const NicCounts nic = counts();
    const std::string& name = config_.nic->facts().name;
    if (core.descheduled_while_busy > Duration::zero()) {
      return fmt::format(
          "core {} was descheduled for {} while frames were due or arriving; keep other work off "
          "it, or choose another in tester.cores",
          config_.core, to_text(core.descheduled_while_busy));
    }
    if (nic.missed > 0)
      return fmt::format("{} missed frames, because its receive queue was full; send less at once",
                         name);
    if (nic.empty_pool > 0)
      return fmt::format("{} had no buffer for {} frames; send less at once", name, nic.empty_pool);
    if (nic.refused > 0) {
      return fmt::format(
          "{} refused {} frames; it takes up to {} bytes, so raise its MTU or lower flow.mtu", name,
          nic.refused, config_.nic->facts().longest_frame);
    }
    if (nic.partial_sends > 0) {
      return fmt::format(
          "{} took only part of a burst, {} times; check that it obeys no pause frames, and lower "
          "the rate",
          name, nic.partial_sends);
    }
    if (config_.timing.must_keep_rate && core.backlog > config_.timing.max_poll_gap) {
      return fmt::format(
          "core {} fell {} behind the rate that it was to send; lower the rate, or use longer "
          "frames",
          config_.core, to_text(core.backlog));
    }
    return {};
  }

  Poller poller;

 private:
  void submit(SoftCommand command) override {
    while (!poller.mailbox().commands.push(command)) owner_.serve_(true);
    owner_.serve_(false);
  }
  SoftEngine& engine() override { return poller.engine(); }
  bool shares_thread_with(const CommandPort& other) const override {
    const auto* const port = dynamic_cast<const DpdkPort*>(&other);
    return port != nullptr && &port->owner_ == &owner_ && port->config_.core == config_.core;
  }

  /// Asks the polling core for its statistics, and waits. The result is valid until the next call.
  const CoreReport& report() {
    Mailbox& mailbox = poller.mailbox();
    mailbox.wants_report.store(true, std::memory_order_release);
    while (mailbox.wants_report.load(std::memory_order_acquire)) owner_.serve_(true);
    return mailbox.report;
  }

  /// The NIC's error counts since this Port was created.
  NicCounts counts() const {
    NicCounts counts = config_.nic->counts();
    for (const auto count : {&NicCounts::partial_sends, &NicCounts::empty_pool, &NicCounts::missed,
                             &NicCounts::refused, &NicCounts::damaged})
      counts.*count -= initial_counts_.*count;
    return counts;
  }

  void read_records() {
    Mailbox& mailbox = poller.mailbox();
    while (mailbox.records.read_available() > 0 && mailbox.records.front().at <= clock().now()) {
      Mailbox::QueuedRecord entry = std::move(mailbox.records.front());
      mailbox.records.pop();
      Record& record = entry.record;
      record.bytes.resize(entry.length);
      if (entry.length > 0) mailbox.bytes.pop(record.bytes.data(), entry.length);
      entry.tapped ? config_.tap(record.first_bit, record.bytes) : deliver(record);
    }
  }

  DpdkEngine& owner_;
  const CoreClock& core_clock_;
  DpdkPortSetup config_;
  NicCounts initial_counts_;
  Subscription subscription_;
};

DpdkEngine::DpdkEngine(Loop& loop, const CoreClock& clock, const std::vector<DpdkPortSetup>& ports,
                       std::function<void(bool)> serve)
    : serve_(std::move(serve)) {
  for (const DpdkPortSetup& config : ports) {
    std::unique_ptr<CoreMemory>& memory = memories_[config.core];
    if (!memory) memory = std::make_unique<CoreMemory>();
    ports_.push_back(std::make_unique<DpdkPort>(*this, loop, clock, config, memory->workspace));
  }
}

DpdkEngine::~DpdkEngine() = default;

Port& DpdkEngine::port(std::size_t index) { return *ports_.at(index); }
Poller& DpdkEngine::poller(std::size_t index) { return ports_.at(index)->poller; }

Time DpdkEngine::progress() {
  Time slowest = end_of_time;
  for (const auto& port : ports_)
    slowest = std::min(slowest, port->poller.mailbox().progress.load(std::memory_order_acquire));
  return slowest;
}

Time DpdkEngine::next_record() {
  Time next = end_of_time;
  for (const auto& port : ports_) {
    auto& records = port->poller.mailbox().records;
    if (records.read_available() > 0) next = std::min(next, records.front().at);
  }
  return next;
}

std::pair<Duration, Duration> DpdkEngine::lag() {
  std::pair<Duration, Duration> worst{};
  for (const auto& port : ports_) {
    const Mailbox& mailbox = port->poller.mailbox();
    worst = {std::max(worst.first, mailbox.sending_lag.load()),
             std::max(worst.second, mailbox.receiving_lag.load())};
  }
  return worst;
}

void DpdkEngine::forget_lag() {
  for (const auto& port : ports_) {
    // The core runs ahead of the host, so the lag may belong to records that the host has yet to
    // read. Keep the lag if any record is unread, and restore it if one is queued during the reset.
    Mailbox& mailbox = port->poller.mailbox();
    if (mailbox.records.read_available() > 0) continue;
    const Duration sending = mailbox.sending_lag.exchange({});
    const Duration receiving = mailbox.receiving_lag.exchange({});
    if (mailbox.records.read_available() == 0) continue;
    raise(mailbox.sending_lag, sending);
    raise(mailbox.receiving_lag, receiving);
  }
}

TimingQuality DpdkEngine::timing_quality() {
  TimingQuality all;
  for (const auto& port : ports_) all.add(port->timing_quality());
  return all;
}

std::optional<std::string> DpdkEngine::invalidity() {
  for (const auto& port : ports_) {
    if (std::optional<std::string> reason = port->invalidity()) return reason;
  }
  return {};
}

}  // namespace rocelab
