#include "bench/dpdk_tester.hpp"

#include "base/interrupt.hpp"
#include "connect/system_clock.hpp"
#include "port/dpdk/live_engine.hpp"
#include "port/dpdk/machine.hpp"

namespace rocelab {
namespace {

class DpdkTester : public Tester {
 public:
  Port& port(std::size_t index) override { return engine().port(index); }
  Lag lag() override {
    const auto [sending, receiving] = engine().lag();
    return {sending, receiving};
  }
  void forget_lag() override { engine().forget_lag(); }
  std::optional<std::string> invalidity() override { return engine().invalidity(); }
  std::optional<Exactness> exactness() override { return engine().exactness(); }

 private:
  virtual DpdkEngine& engine() = 0;
};

class SimulatedTester final : public DpdkTester {
 public:
  SimulatedTester(const std::vector<TesterPort>& ports, const sim::NicModel& model)
      : loop_(ports.front().cable->world()),
        nics_(loop_, cables_of(ports), setups_of(ports), model),
        hears_pauses_(model.facts.passes_pauses) {}

  Loop& loop() override { return loop_; }
  bool hears_pauses() const override { return hears_pauses_; }
  std::optional<Exactness> exactness() override {
    Exactness exactness = nics_.engine().exactness();
    exactness.cores.clear();
    return exactness;
  }

 private:
  DpdkEngine& engine() override { return nics_.engine(); }

  Loop loop_;
  sim::RingNics nics_;
  bool hears_pauses_;
};

class LiveTester final : public DpdkTester {
 public:
  explicit LiveTester(const std::vector<DpdkPortSetup>& ports)
      : engine_(ports, [this] { system_.idle({}); }) {
    for (const DpdkPortSetup& port : ports) {
      through_os_ |= port.nic->facts().kind != NicFacts::Kind::physical;
      hears_pauses_ &= port.nic->facts().passes_pauses;
    }
  }

  Loop& loop() override { return engine_.loop(); }
  Io* io() override { return &system_.io(); }
  bool through_os() const override { return through_os_; }
  bool hears_pauses() const override { return hears_pauses_; }

 private:
  DpdkEngine& engine() override { return engine_.engine(); }

  SystemClock system_;
  LiveEngine engine_;
  bool through_os_ = false;
  bool hears_pauses_ = true;
};

}  // namespace

std::vector<DeviceName> dpdk_devices(const Bench& bench) {
  std::vector<DeviceName> devices = bench.dpdk.devices;
  if (!devices.empty()) return devices;
  for (const std::string& interface : bench.interfaces)
    devices.push_back(DeviceName::on_interface(interface, devices.size()));
  return devices;
}

Cores dpdk_cores(const Bench& bench, std::size_t ports) {
  Cores cores = bench.dpdk.cores;
  if (cores.empty()) cores = choose_cores(ports, Machine().isolated_cores(), allowed_cores());
  cores.resize(ports, cores.back());
  return cores;
}

Rate await_link(const Nic& nic, const Bench& bench) {
  const auto deadline = std::chrono::steady_clock::now() + bench.card.timeout;
  std::optional<Rate> rate;
  while (!(rate = nic.link())) {
    throw_if_interrupted();
    if (std::chrono::steady_clock::now() > deadline) {
      throw RunError(
          "tester.device: the link of {} is still down after {}; check its cable, and its peer's "
          "speed and FEC",
          nic.facts().name, to_text(bench.card.timeout));
    }
    std::this_thread::sleep_for(10ms);
  }
  if (nic.facts().kind != NicFacts::Kind::physical || *rate == Rate()) return bench.rate;
  if (*rate != bench.rate) {
    throw RunError("tester.device: the link of {} runs at {}, and link.rate is {}; change that",
                   nic.facts().name, to_text(*rate), to_text(bench.rate));
  }
  return *rate;
}

Timing dpdk_timing(const Nic& nic, const Bench& bench) {
  const bool may_fill = !bench.limits.in_place && !bench.limits.max_rate;
  return Timing::of(nic.facts(), bench.dpdk.pacing, may_fill);
}

std::unique_ptr<Tester> make_dpdk_tester(const Bench& bench, const std::vector<TesterPort>& ports,
                                         const TesterOptions& options, const Use& use) {
  if (!use.live) return std::make_unique<SimulatedTester>(ports, options.nic);
  const std::vector<Nic*> nics = open_nics(dpdk_devices(bench));
  const Cores cores = dpdk_cores(bench, nics.size());
  std::vector<DpdkPortSetup> setups;
  for (PortSetup& setup : setups_of(ports)) {
    const std::size_t arm = use.first_arm + setups.size();
    Nic& nic = *nics.at(arm);
    await_link(nic, bench);
    const bool taps = setups.empty() && use.tap;
    setup.blank_payloads = !taps;
    // Frames that are forwarded stay on one core.
    setups.push_back({&nic, setup, dpdk_timing(nic, bench), cores[use.forwards ? 0 : arm],
                      taps ? use.tap : nullptr});
  }
  return std::make_unique<LiveTester>(setups);
}

}  // namespace rocelab
