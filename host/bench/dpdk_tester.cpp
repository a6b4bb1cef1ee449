#include "bench/dpdk_tester.hpp"

#include "common/interrupt.hpp"
#include "engine/dpdk/live_engine.hpp"
#include "engine/dpdk/machine.hpp"
#include "testbed/real/system_clock.hpp"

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
  std::optional<TimingQuality> timing_quality() override { return engine().timing_quality(); }

 private:
  virtual DpdkEngine& engine() = 0;
};

/// The `dpdk` engine on simulated NICs and cables, in simulated time.
class SimulatedTester final : public DpdkTester {
 public:
  SimulatedTester(const std::vector<TesterPort>& ports, const sim::NicModel& model)
      : loop_(ports.front().cable->world()),
        nics_(loop_, cables_of(ports), setups_of(ports), model),
        hears_pauses_(model.facts.passes_pauses) {}

  Loop& loop() override { return loop_; }
  bool hears_pauses() const override { return hears_pauses_; }
  std::optional<TimingQuality> timing_quality() override {
    TimingQuality timing_quality = nics_.engine().timing_quality();
    timing_quality.cores.clear();
    return timing_quality;
  }

 private:
  DpdkEngine& engine() override { return nics_.engine(); }

  Loop loop_;
  sim::RingNics nics_;
  bool hears_pauses_;
};

/// The `dpdk` engine on the bench's DPDK devices, in real time.
class LiveTester final : public DpdkTester {
 public:
  explicit LiveTester(const std::vector<DpdkPortSetup>& ports)
      : engine_(ports, [this] { system_.idle({}); }) {
    for (const DpdkPortSetup& port : ports) hears_pauses_ &= port.nic->facts().passes_pauses;
  }

  Loop& loop() override { return engine_.loop(); }
  Io* io() override { return &system_.io(); }
  bool hears_pauses() const override { return hears_pauses_; }

 private:
  DpdkEngine& engine() override { return engine_.engine(); }

  SystemClock system_;
  LiveEngine engine_;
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
  // Pacing with filler frames saturates the link, which is safe only on a dedicated cable.
  const bool may_send_filler = bench.limits.direct_cable && !bench.limits.max_rate;
  return Timing::of(nic.facts(), bench.dpdk.pacing, may_send_filler);
}

std::unique_ptr<Tester> make_dpdk_tester(const Bench& bench, const std::vector<TesterPort>& ports,
                                         const TesterOptions& options, const TesterSetup& setup) {
  if (!setup.live) {
    const std::optional<Duration> resolution = bench.dpdk.resolution;
    return std::make_unique<SimulatedTester>(
        ports, resolution ? sim::NicModel::physical(*resolution) : options.nic);
  }
  const std::vector<Nic*> nics = open_nics(dpdk_devices(bench));
  const Cores cores = dpdk_cores(bench, nics.size());
  std::vector<DpdkPortSetup> setups;
  for (PortSetup& port : setups_of(ports)) {
    const std::size_t arm = setup.first_arm + setups.size();
    Nic& nic = *nics.at(arm);
    await_link(nic, bench);
    const bool is_captured = setups.empty() && setup.tap;
    port.blank_payloads = !is_captured;
    // When one port forwards to the other, both are polled by the same core.
    setups.push_back({&nic, port, dpdk_timing(nic, bench), cores[setup.forwards ? 0 : arm],
                      is_captured ? setup.tap : nullptr});
  }
  return std::make_unique<LiveTester>(setups);
}

}  // namespace rocelab
