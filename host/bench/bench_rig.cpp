#include "bench/bench_rig.hpp"

#include <algorithm>
#include <deque>

#include "connect/switch_signs.hpp"
#include "sim/design_host.hpp"
#include "sim/linux_wire.hpp"
#include "sim/network_switch.hpp"
#include "sim/splice.hpp"

namespace rocelab {
namespace {

using End = sim::Cable::End;
using Seats = std::vector<std::size_t>;

class BenchRig final : public Rig {
 public:
  BenchRig(const BenchTestbed& testbed, const Cabling& cabling)
      : testbed_(testbed),
        bench_(testbed.bench()),
        cabling_(cabling),
        network_(testbed.network(cabling)),
        random_(testbed.seed()),
        hosts_(cabling.seats.size()),
        lines_(cabling.seats.size()) {
    if (cabling.play == Play::none) {
      cable_devices_together();
    } else if (cabling.seats.front().role == Role::network_switch) {
      cable_around_switch();
    } else {
      cable_tester();
    }
  }

  BenchRig(const BenchRig&) = delete;
  BenchRig& operator=(const BenchRig&) = delete;
  ~BenchRig() override {
    if (!tester_ || !testbed_.options().timed || std::uncaught_exceptions() > 0) return;
    if (const std::optional<Exactness> exactness = tester_->exactness())
      testbed_.options().timed(*exactness);
  }

  Loop& loop() override { return tester_ ? tester_->loop() : own_loop_; }
  Port& port(std::size_t index) override { return tester_->port(index); }
  IpAddress address(std::size_t index, IpVersion version) const override {
    return address_of(index, version);
  }
  Mac next_hop(std::size_t index) override {
    if (gateways().empty()) return Rig::next_hop(index);
    const IpAddress gateway = gateways().at(index);
    if (const auto mac = neighbours_.at(index).resolve(gateway, network_.vlan, 5s)) return *mac;
    throw RunError(
        "{}: the gateway at {} did not answer the tester's {} port; check tester.gateway, and the "
        "order of the cables",
        bench_.place, to_text(gateway), index == 0 ? "first" : "second");
  }
  Host& host(std::size_t seat) override { return *hosts_.at(seat); }
  Line line(std::size_t seat) override { return lines_.at(seat); }
  const Network& network() const override { return network_; }
  Duration round_trip() override { return tester_ ? port(0).round_trip() : Duration(); }
  Duration cable_delay() const override {
    return bench_.delay.value_or(tester_ ? tester_->cable_delay().value_or(Duration())
                                         : Duration());
  }
  bool through_os() const override { return wire_ || (tester_ && tester_->through_os()); }
  std::optional<Duration> most_lateness() override {
    const std::optional<Exactness> kept = tester_->exactness();
    return kept ? std::optional(kept->lateness + kept->stamp_lateness) : std::nullopt;
  }
  bool hears_pauses() const override { return !through_os() && tester_->hears_pauses(); }

  void forget_lag() override {
    if (wire_) wire_->forget_lag();
    if (tester_) tester_->forget_lag();
  }

  std::optional<FabricCounts> fabric() const override {
    std::optional<FabricCounts> counts;
    for (const std::unique_ptr<sim::Hub>& hub : switches_) {
      const std::optional<FabricCounts> own = hub->counts();
      if (!own) return {};
      (counts ? *counts : counts.emplace()) += *own;
    }
    return counts;
  }

  std::optional<std::string> invalidity() override {
    if (auto reason = tester_ ? tester_->invalidity() : std::nullopt) return reason;
    for (std::size_t index = 0; index < ports_.size(); ++index) {
      if (auto reason = invalidity_of(port(index))) return reason;
    }
    return wire_ ? wire_->invalidity() : std::nullopt;
  }

 private:
  Lag own_lag() const override { return wire_ ? wire_->lag() : tester_ ? tester_->lag() : Lag{}; }

  // Simulated hosts 1 and 2 are the first sender and receiver, and 10 and 11 the tester's ports.
  IpAddress address_of(std::size_t index, IpVersion version) const {
    std::size_t left = index;
    for (const IpAddress& address : bench_.addresses) {
      if (network_.live && address.version() == version && left-- == 0) return address;
    }
    return sim::simulated_address(static_cast<std::uint16_t>(index + (index < 2 ? 10 : 4096)),
                                  version);
  }

  std::uint16_t number_of(std::size_t seat) const {
    const Role role = cabling_.seats[seat].role;
    if (seats_of(role).front() == seat) return role == Role::sender ? 1 : 2;
    return static_cast<std::uint16_t>(256 + seat);
  }

  Mac tester_mac(std::size_t port) const {
    const bool own = network_.live && !bench_.addresses.empty();
    const Mac first = mac_for(own ? bench_.addresses.front() : address_of(0, IpVersion::v4));
    return Mac{rocelab::number_of(first) + (std::uint64_t{port} << 32)};
  }

  Seats seats_of(std::optional<Role> role) const {
    Seats seats;
    for (std::size_t seat = 0; seat < cabling_.seats.size(); ++seat) {
      if (role.value_or(cabling_.seats[seat].role) == cabling_.seats[seat].role)
        seats.push_back(seat);
    }
    return seats;
  }

  Rate rate_of(std::size_t seat) const { return testbed_.rate_of(cabling_.seats[seat]); }
  const Device& device_of(std::size_t seat) const { return bench_.device(cabling_.seats[seat]); }

  sim::Cable& add_cable(Rate rate) {
    // Towards a real host the bench's delay is that of the real cable, and is not added again.
    return cables_.emplace_back(world_, rate,
                                network_.live ? Duration() : bench_.delay.value_or(Duration()));
  }

  sim::Hub& add_switch() {
    const auto& kind = bench_.device({Role::network_switch}).kind;
    if (const auto* const library = std::get_if<sim::DesignLibrary>(&kind))
      return *switches_.emplace_back(std::make_unique<sim::DesignHub>(world_, *library));
    return *switches_.emplace_back(std::make_unique<sim::NetworkSwitch>(
        world_, std::get<sim::DeviceModel>(kind), random_.fork()));
  }

  void tap(End& end) {
    if (testbed_.options().tap && !tap_) tap_.emplace(end, tap_sink());
  }

  sim::Tap::Sink tap_sink() {
    if (!testbed_.options().tap) return {};
    return [this](Time first_bit, Octets frame) {
      if (first_bit <= experiment_end()) testbed_.options().tap(first_bit, frame);
    };
  }

  /// Puts a simulated host at the end of a cable, behind a Splice if it is to have one.
  void seat_host(std::size_t seat, End& end) {
    End* own = &end;
    if (cabling_.play == Play::none && cabling_.seats[seat].role == Role::receiver) {
      tap(end);
      if (cabling_.lines) {
        sim::Cable& stub = cables_.emplace_back(world_, end.rate(), Duration());
        lines_[seat] = splices_.emplace_back(end, stub.near()).line();
        own = &stub.far();
      }
    }
    if (const auto* const library = std::get_if<sim::DesignLibrary>(&device_of(seat).kind)) {
      hosts_[seat] = std::make_unique<sim::DesignHost>(*own, *library, number_of(seat));
      return;
    }
    hosts_[seat] = std::make_unique<sim::SimulatedHost>(
        *own, std::get<sim::DeviceModel>(device_of(seat).kind), number_of(seat), random_.fork());
  }

  void seat_on_switch(sim::Hub& hub, const Seats& seats) {
    for (const std::size_t seat : seats) {
      sim::Cable& cable = add_cable(rate_of(seat));
      seat_host(seat, cable.far());
      hub.plug(cable.near(), {hosts_[seat]->mac()});
    }
  }

  bool through_own_switch() const { return testbed_.has_switch_on_way(cabling_); }

  void cable_devices_together() {
    if (cabling_.seats.size() > 2 || through_own_switch() || rate_of(0) != rate_of(1)) {
      seat_on_switch(add_switch(), seats_of({}));
      return;
    }
    sim::Cable& cable = add_cable(rate_of(0));
    seat_host(0, cable.near());
    seat_host(1, cable.far());
  }

  void make_tester(std::size_t first_arm) {
    tap(*ports_.front().cable);
    TesterOptions options = testbed_.options().tester;
    options.seed = random_.next();
    const bool forwards = cabling_.play == Play::network_switch;
    tester_ =
        Tester::make(bench_, ports_, options, {network_.live, first_arm, forwards, tap_sink()});
  }

  void cable_around_switch() {
    sim::Cable& first = add_cable(bench_.rate);
    sim::Cable& second = add_cable({bench_.rate.bits_per_second / (cabling_.slow_exit ? 2 : 1)});
    ports_ = {{&first.near(), tester_mac(0)}, {&second.near(), tester_mac(1)}};
    if (!network_.live) {
      sim::Hub& hub = add_switch();
      // A model learns, and a design may not.
      const bool is_told = !device_of(0).is_model();
      hub.plug(first.far(), std::vector(is_told ? 1 : 0, tester_mac(0)));
      hub.plug(second.far(), std::vector(is_told ? 1 : 0, tester_mac(1)));
    }
    make_tester(0);
    if (!network_.live) return;
    if (tester_->io() == nullptr) {
      wire_.emplace(world_).join(first.far(), interface(0));
      wire_->join(second.far(), interface(1));
    }
    for (std::size_t side = 0; side < gateways().size(); ++side)
      neighbours_.emplace_back(loop(), port(side), std::vector{bench_.addresses[side]});
  }

  std::vector<IpAddress> gateways() const {
    const auto* const real = std::get_if<RealSwitch>(&device_of(0).kind);
    return real != nullptr ? real->gateways : std::vector<IpAddress>();
  }

  /// Gives the tester one more port, towards these seats. Returns the end that real hosts lie
  /// beyond.
  End& add_arm(const Seats& seats) {
    const bool in_line = cabling_.play == Play::network_switch;
    const bool switched =
        (through_own_switch() && !in_line) || (seats.size() > 1 && !network_.live);
    sim::Cable& cable = add_cable(switched ? bench_.rate : rate_of(seats.front()));
    const Mac mac = ports_.emplace_back(TesterPort{&cable.near(), tester_mac(ports_.size())}).mac;
    if (!switched) {
      if (!network_.live) seat_host(seats.front(), cable.far());
      return cable.far();
    }
    // In line, every host that is not on this side lies behind the tester.
    std::vector<Mac> behind{mac};
    for (const std::size_t seat : seats_of({}))
      behind.push_back(mac_for(sim::simulated_address(number_of(seat), IpVersion::v4)));
    sim::Hub& hub = add_switch();
    hub.plug(cable.far(), behind);
    if (!network_.live) {
      seat_on_switch(hub, seats);
      return cable.far();
    }
    sim::Cable& onward = add_cable(bench_.rate);
    hub.plug(onward.near(), {});
    return onward.far();
  }

  void cable_tester() {
    const bool in_line = cabling_.play == Play::network_switch;
    const bool two_arms = !network_.live || bench_.arms == 2;
    const std::vector<Seats> arms =
        in_line && two_arms ? std::vector{seats_of(Role::sender), seats_of(Role::receiver)}
                            : std::vector<Seats>(1, seats_of({}));
    std::vector<End*> beyond;
    beyond.reserve(arms.size());
    for (const Seats& seats : arms) beyond.push_back(&add_arm(seats));
    const std::size_t first_arm =
        network_.live && two_arms && cabling_.play == Play::sender ? 1 : 0;
    make_tester(first_arm);
    if (in_line)
      std::ranges::fill(lines_, Line{&tester_->port(0), &tester_->port(arms.size() - 1)});
    if (!network_.live) return;

    Io& io = tester_->io() != nullptr ? *tester_->io() : wire_.emplace(world_).io();
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      if (wire_) wire_->join(*beyond[arm], interface(first_arm + arm));
      Port& port = tester_->port(arm);
      if (!network_.in_place) watch_for_switch(arms[arm], port, *beyond[arm]);
      const Attachment attachment{io,
                                  tester_->loop(),
                                  port,
                                  neighbours_.emplace_back(tester_->loop(), port, bench_.addresses),
                                  [this] { return lag().sending; },
                                  testbed_.options().announce,
                                  network_.max_rate};
      for (const std::size_t seat : arms[arm])
        hosts_[seat] =
            std::make_unique<RealHost>(attachment, std::get<HostSettings>(device_of(seat).kind));
    }
  }

  void watch_for_switch(const Seats& seats, Port& port, End& cable_end) {
    std::set<IpAddress> addresses;
    for (const std::size_t seat : seats)
      addresses.insert(std::get<HostSettings>(device_of(seat).kind).address);
    SwitchSigns& signs = switch_signs_.emplace_back(addresses, !bench_.states_direct_cable);
    // A Port gives no TTL of a RoCE frame, so the simulated cable is the better witness.
    if (wire_) {
      cable_end.watch([&signs, own = port.mac()](const auto& transit, Time /*first_bit*/) {
        const Octets frame = transit->bytes;
        if (transit->whole && Mac{big_endian(frame.subspan(6, 6))} != own) signs.see(frame);
      });
    } else {
      watches_.push_back(port.listen([&signs](const Record& record) {
        if (record.received() && !record.bad_fcs) signs.see(record.bytes);
      }));
    }
    watches_.push_back(loop().add_poller([this, &signs] {
      if (const std::optional<std::string>& sign = signs.sign()) testbed_.found_switch(*sign);
    }));
  }

  const std::string& interface(std::size_t arm) const {
    if (arm < bench_.interfaces.size()) return bench_.interfaces[arm];
    throw InputError(
        "{}: on this engine, real hosts need tester.interface; add it, or use --engine {}",
        bench_.place, bench_.dpdk.devices.empty() ? "xrt" : "dpdk");
  }

  const BenchTestbed& testbed_;
  const Bench& bench_;
  Cabling cabling_;
  Network network_;
  Random random_;
  std::deque<SwitchSigns> switch_signs_;
  std::vector<Subscription> watches_;

  sim::World world_;
  Loop own_loop_{world_};

  std::deque<sim::Cable> cables_;
  std::optional<sim::Tap> tap_;
  std::vector<std::unique_ptr<sim::Hub>> switches_;
  std::deque<sim::Splice> splices_;
  std::vector<TesterPort> ports_;
  std::unique_ptr<Tester> tester_;
  std::optional<sim::LinuxWire> wire_;
  std::deque<Neighbours> neighbours_;
  std::vector<std::unique_ptr<Host>> hosts_;
  std::vector<Line> lines_;
};

}  // namespace

std::unique_ptr<Rig> make_rig(const BenchTestbed& testbed, const Cabling& cabling) {
  return std::make_unique<BenchRig>(testbed, cabling);
}

}  // namespace rocelab
