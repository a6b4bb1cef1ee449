#include "bench/bench_testbed.hpp"

#include <algorithm>
#include <deque>

#include "port/fpga/alveo_device.hpp"
#include "sim/linux_wire.hpp"

namespace rocelab {
namespace {

// Simulated hosts are numbered by role; the tester's ports follow from here.
constexpr std::uint8_t first_tester_number = 10;

class BenchRig final : public Rig {
 public:
  BenchRig(const Bench& bench, const TestbedOptions& options, const Cabling& cabling,
           const Device& device)
      : bench_(bench), live_(is_real(device)), random_(options.tester.seed) {
    const bool switch_alone = cabling.device == Role::network_switch;
    sim::Cable* last = &add_cable();
    if (options.tap) tap_.emplace(last->near(), options.tap);
    std::vector<TesterPort> ports{{&last->near(), tester_mac(0)}};

    const auto network_switch = bench.devices.find(Role::network_switch);
    if (switch_alone || (cabling.through_switch && network_switch != bench.devices.end())) {
      sim::Cable& onward = add_cable();
      if (const auto* model =
              std::get_if<sim::DeviceModel>(switch_alone ? &device : &network_switch->second)) {
        switch_.emplace(last->far(), onward.near(), *model, random_.fork());
      }
      last = &onward;
    }
    if (switch_alone) ports.push_back({&last->far(), tester_mac(1)});
    port_count_ = ports.size();
    TesterOptions tester = options.tester;
    tester.seed = random_.next();
    tester_ = Tester::make(bench, ports, tester);

    if (const auto* real = std::get_if<PerftestSettings>(&device)) {
      Io& io = tester_->io() != nullptr ? *tester_->io()
                                        : wire_.emplace(last->far(), bench.interface).io();
      Loop& loop = tester_->loop();
      host_ = std::make_unique<PerftestHost>(
          io, loop, neighbours_.emplace(loop, tester_->port(0), bench.addresses), *real,
          options.announce);
    } else if (!switch_alone) {
      host_ = std::make_unique<sim::SimulatedHost>(last->far(), std::get<sim::DeviceModel>(device),
                                                   cabling.device == Role::sender ? 1 : 2,
                                                   tester_mac(0), random_.fork());
    }
  }

  Loop& loop() override { return tester_->loop(); }
  Port& port(std::size_t index) override { return tester_->port(index); }
  IpAddress address(std::size_t port, IpVersion version) const override {
    return address_of(port, version);
  }
  Host& host() override { return *host_; }
  Duration cable_delay() const override {
    return bench_.delay.value_or(tester_->cable_delay().value_or(Duration()));
  }
  bool live() const override { return live_; }
  Tolerance tolerance() const override { return wire_ ? Tolerance::software() : Tolerance{}; }
  Lag lag() const override { return wire_ ? wire_->lag() : Lag{}; }

  void forget_lag() override {
    if (wire_) wire_->forget_lag();
  }

  std::optional<std::string> invalidity() override {
    for (std::size_t index = 0; index < port_count_; ++index) {
      if (auto reason = invalidity_of(port(index))) return reason;
    }
    return wire_ ? wire_->invalidity() : std::nullopt;
  }

 private:
  IpAddress address_of(std::size_t port, IpVersion version) const {
    if (live_ && port < bench_.addresses.size()) return bench_.addresses[port];
    return sim::simulated_address(static_cast<std::uint8_t>(first_tester_number + port), version);
  }

  Mac tester_mac(std::size_t port) const { return mac_for(address_of(port, IpVersion::v4)); }

  sim::Cable& add_cable() {
    // Towards a real host the bench's delay is that of the real cable, and is not added again.
    return cables_.emplace_back(world_, bench_.rate,
                                live_ ? Duration() : bench_.delay.value_or(Duration()));
  }

  const Bench& bench_;
  bool live_;
  Random random_;
  sim::World world_;

  std::deque<sim::Cable> cables_;
  std::optional<sim::Tap> tap_;
  std::optional<sim::SimulatedSwitch> switch_;
  std::size_t port_count_ = 0;
  std::unique_ptr<Tester> tester_;
  std::optional<sim::LinuxWire> wire_;
  std::optional<Neighbours> neighbours_;
  std::unique_ptr<Host> host_;
};

}  // namespace

void BenchTestbed::check_engine(const Cabling& cabling, const Device& device) const {
  if (bench_.engine != Engine::xrt) {
    if (std::holds_alternative<RealSwitch>(device)) {
      throw InputError("{}: a real switch takes the two ports of a card; use --engine xrt",
                       bench_.place);
    }
    return;
  }
  if (options_.tester.stand_in != nullptr) return;
  AlveoDevice::count();
  if (!is_real(device) || (cabling.through_switch && has(Role::network_switch))) {
    throw InputError(
        "a card cannot be cabled to a simulated device; give a bench of real ones, or use --engine "
        "rtl");
  }
}

std::unique_ptr<Rig> BenchTestbed::cable(const Cabling& cabling) {
  const auto found = bench_.devices.find(cabling.device);
  if (found == bench_.devices.end() && std::ranges::any_of(bench_.devices, [](const auto& entry) {
        return is_real(entry.second);
      })) {
    throw InputError(
        "{0}: has a real device, but not as {1}; add a [{1}] table, or change the scenario's play",
        bench_.place, name_of(cabling.device));
  }
  const Device device = found != bench_.devices.end() ? found->second : sim::DeviceModel();
  check_engine(cabling, device);
  return std::make_unique<BenchRig>(bench_, options_, cabling, device);
}

}  // namespace rocelab
