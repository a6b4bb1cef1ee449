#include "port/dpdk/dpdk_engine.hpp"

#include "base/error.hpp"
#include "port/dpdk/poller.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {

/// Taken from the heap before the first frame. Only queues that outgrow it take more.
class DpdkEngine::CoreMemory {
 public:
  CoreMemory() { workspace.stock(2 * Port::most_held, ethernet::longest); }

 private:
  std::pmr::monotonic_buffer_resource arena_{std::size_t{32} << 20};
  std::pmr::unsynchronized_pool_resource pool_{&arena_};

 public:
  Workspace workspace{&pool_};
};

class DpdkEngine::DpdkPort final : public CommandPort {
 public:
  DpdkPort(DpdkEngine& owner, Loop& loop, const CoreClock& clock, const DpdkPortSetup& terms,
           Workspace& workspace)
      : CommandPort(loop, terms.setup),
        poller(*terms.nic, clock, workspace, terms.setup, terms.timing, terms.tap != nullptr),
        owner_(owner),
        core_clock_(clock),
        terms_(terms),
        turn_(loop.add_poller([this] { read_letters(); })) {
    terms_.nic->clear();
    before_ = terms_.nic->counts();
  }

  Duration round_trip() const override { return 2 * terms_.timing.crossing + terms_.timing.lead; }
  Duration resolution() const override { return terms_.timing.resolution; }
  Time earliest(std::size_t commands) const override {
    const Timing& timing = terms_.timing;
    return core_clock_.now() + timing.lead + timing.crossing +
           static_cast<std::int64_t>(commands) * std::min<Duration>(timing.crossing / 2, 5us);
  }

  Counters counters() override {
    Counters counters = report().counters;
    counters.bad_fcs += counts().damaged;
    return counters;
  }
  Histogram histogram(Latency latency) override {
    return latency == Latency::round_trip ? report().round_trips : report().lateness;
  }

  Exactness exactness() {
    const CoreReport& core = report();
    const NicCounts nic = counts();
    return {.pacing = pacing_names()[static_cast<std::size_t>(terms_.timing.pacing)],
            .stamps = terms_.nic->facts().stamps ? "nic" : "tsc",
            .cores = {terms_.core},
            .resolution = resolution(),
            .lateness = core.most_late,
            .stamp_lateness = core.most_stamp_late,
            .descheduled = core.descheduled,
            .longest_absence = core.longest_absence,
            .partial_sends = nic.partial_sends,
            .empty_pool = nic.empty_pool,
            .missed = nic.missed};
  }

  std::optional<std::string> invalidity() {
    const CoreReport& core = report();
    const NicCounts nic = counts();
    const std::string& name = terms_.nic->facts().name;
    if (core.harmful_absence > Duration::zero()) {
      return fmt::format(
          "core {} was descheduled for {} while frames were due or came; keep other work off it, "
          "or choose another in tester.cores",
          terms_.core, to_text(core.harmful_absence));
    }
    if (nic.missed > 0)
      return fmt::format("{} missed frames, because its receive queue was full; send less at once",
                         name);
    if (nic.empty_pool > 0)
      return fmt::format("{} had no buffer for {} frames; send less at once", name, nic.empty_pool);
    if (nic.refused > 0) {
      return fmt::format(
          "{} refused {} frames; it takes up to {} bytes, so raise its MTU or lower "
          "the flow's mtu",
          name, nic.refused, terms_.nic->facts().longest_frame);
    }
    if (nic.partial_sends > 0) {
      return fmt::format(
          "{} took only part of a burst, {} times; check that it obeys no pause "
          "frames, and lower the rate",
          name, nic.partial_sends);
    }
    if (terms_.timing.keeps_rate && core.backlog > terms_.timing.longest_absence) {
      return fmt::format(
          "core {} fell {} behind the rate that it was to send; lower the rate, or "
          "use longer frames",
          terms_.core, to_text(core.backlog));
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
    return port != nullptr && &port->owner_ == &owner_ && port->terms_.core == terms_.core;
  }

  /// Valid until the next call.
  const CoreReport& report() {
    Mailbox& mailbox = poller.mailbox();
    mailbox.wants_report.store(true, std::memory_order_release);
    while (mailbox.wants_report.load(std::memory_order_acquire)) owner_.serve_(true);
    return mailbox.report;
  }

  NicCounts counts() const {
    NicCounts counts = terms_.nic->counts();
    for (const auto count : {&NicCounts::partial_sends, &NicCounts::empty_pool, &NicCounts::missed,
                             &NicCounts::refused, &NicCounts::damaged})
      counts.*count -= before_.*count;
    return counts;
  }

  void read_letters() {
    Mailbox& mailbox = poller.mailbox();
    while (mailbox.letters.read_available() > 0 && mailbox.letters.front().at <= clock().now()) {
      Mailbox::Letter letter = std::move(mailbox.letters.front());
      mailbox.letters.pop();
      Record& record = letter.record;
      record.bytes.resize(letter.length);
      if (letter.length > 0) mailbox.bytes.pop(record.bytes.data(), letter.length);
      letter.tapped ? terms_.tap(record.first_bit, record.bytes) : deliver(record);
    }
  }

  DpdkEngine& owner_;
  const CoreClock& core_clock_;
  DpdkPortSetup terms_;
  NicCounts before_;
  Subscription turn_;
};

DpdkEngine::DpdkEngine(Loop& loop, const CoreClock& clock, const std::vector<DpdkPortSetup>& ports,
                       std::function<void(bool)> serve)
    : serve_(std::move(serve)) {
  for (const DpdkPortSetup& terms : ports) {
    auto memory =
        std::ranges::find(memories_, terms.core, [](const auto& one) { return one.first; });
    if (memory == memories_.end())
      memory = memories_.emplace(memory, terms.core, std::make_unique<CoreMemory>());
    ports_.push_back(
        std::make_unique<DpdkPort>(*this, loop, clock, terms, memory->second->workspace));
  }
}

DpdkEngine::~DpdkEngine() = default;

Port& DpdkEngine::port(std::size_t index) { return *ports_.at(index); }
Poller& DpdkEngine::poller(std::size_t index) { return ports_.at(index)->poller; }

Time DpdkEngine::progress() {
  Time least = end_of_time;
  for (const auto& port : ports_)
    least = std::min(least, port->poller.mailbox().progress.load(std::memory_order_acquire));
  return least;
}

Time DpdkEngine::next_record() {
  Time next = end_of_time;
  for (const auto& port : ports_) {
    auto& letters = port->poller.mailbox().letters;
    if (letters.read_available() > 0) next = std::min(next, letters.front().at);
  }
  return next;
}

std::pair<Duration, Duration> DpdkEngine::lag() {
  std::pair<Duration, Duration> most{};
  for (const auto& port : ports_) {
    const Mailbox& mailbox = port->poller.mailbox();
    most = {std::max(most.first, mailbox.sending_lag.load()),
            std::max(most.second, mailbox.receiving_lag.load())};
  }
  return most;
}

void DpdkEngine::forget_lag() {
  for (const auto& port : ports_) {
    // The core is ahead of the host, and the lag of records that are still to be read must stay.
    Mailbox& mailbox = port->poller.mailbox();
    if (mailbox.letters.read_available() > 0) continue;
    const Duration sending = mailbox.sending_lag.exchange({});
    const Duration receiving = mailbox.receiving_lag.exchange({});
    if (mailbox.letters.read_available() == 0) continue;
    raise(mailbox.sending_lag, sending);
    raise(mailbox.receiving_lag, receiving);
  }
}

Exactness DpdkEngine::exactness() {
  Exactness all;
  for (const auto& port : ports_) all.add(port->exactness());
  return all;
}

std::optional<std::string> DpdkEngine::invalidity() {
  for (const auto& port : ports_) {
    if (std::optional<std::string> reason = port->invalidity()) return reason;
  }
  return {};
}

}  // namespace rocelab
