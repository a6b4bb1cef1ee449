#include "bench/bench_rig.hpp"

#include <algorithm>
#include <deque>

#include "sim/design_host.hpp"
#include "sim/linux_wire.hpp"
#include "sim/network_switch.hpp"
#include "sim/pass_through.hpp"
#include "testbed/real/switch_detector.hpp"

namespace rocelab {
namespace {

using End = sim::Cable::End;
/// Indexes into `Cabling::seats`.
using Seats = std::vector<std::size_t>;

/// A Rig built from a bench. Every set-up has simulated cables. With real devices, they either lead
/// on to Linux interfaces through a LinuxWire, or only give their rate to an engine that has real
/// ports.
class BenchRig final : public Rig {
 public:
  BenchRig(const BenchTestbed& testbed, const Cabling& cabling)
      : testbed_(testbed),
        bench_(testbed.bench()),
        cabling_(cabling),
        network_(testbed.network(cabling)),
        real_devices_(testbed.has_real_devices(cabling)),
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
    if (!tester_ || !testbed_.options().on_timing || std::uncaught_exceptions() > 0) return;
    if (const std::optional<TimingQuality> timing_quality = tester_->timing_quality())
      testbed_.options().on_timing(*timing_quality);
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
  const Capabilities& capabilities() const override { return network_; }
  Duration round_trip() override { return tester_ ? port(0).round_trip() : Duration(); }
  Duration cable_delay() const override {
    return bench_.delay.value_or(tester_ ? tester_->cable_delay().value_or(Duration())
                                         : Duration());
  }
  std::optional<Duration> max_lateness() override {
    const std::optional<TimingQuality> timing = tester_->timing_quality();
    return timing ? std::optional(timing->lateness + timing->stamp_lateness) : std::nullopt;
  }

  void forget_lag() override {
    if (wire_) wire_->forget_lag();
    if (tester_) tester_->forget_lag();
  }

  std::optional<FabricCounts> fabric() const override {
    std::optional<FabricCounts> counts;
    for (const std::unique_ptr<sim::SwitchDevice>& device : switches_) {
      const std::optional<FabricCounts> switch_counts = device->counts();
      if (!switch_counts) return {};
      (counts ? *counts : counts.emplace()) += *switch_counts;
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

  // Returns the bench's address for real devices, and otherwise a simulated one. The tester's
  // simulated addresses are host numbers 10 and 11, and then 4098 and up.
  IpAddress address_of(std::size_t index, IpVersion version) const {
    std::size_t to_skip = index;
    for (const IpAddress& address : bench_.addresses) {
      if (real_devices_ && address.version() == version && to_skip-- == 0) return address;
    }
    return sim::simulated_address(static_cast<std::uint16_t>(index + (index < 2 ? 10 : 4096)),
                                  version);
  }

  /// Returns the host number from which a seat's simulated addresses are made: 1 for the first
  /// sender, 2 for the first receiver, and 256 plus the seat's index for any other.
  std::uint16_t number_of(std::size_t seat) const {
    const Role role = cabling_.seats[seat].role;
    if (seats_of(role).front() == seat) return role == Role::sender ? 1 : 2;
    return static_cast<std::uint16_t>(256 + seat);
  }

  /// Derives a port's MAC address from the tester's first IP address and the port's number.
  Mac tester_mac(std::size_t port) const {
    const bool has_real_address = real_devices_ && !bench_.addresses.empty();
    const Mac first =
        mac_for(has_real_address ? bench_.addresses.front() : address_of(0, IpVersion::v4));
    return Mac{rocelab::number_of(first) + (std::uint64_t{port} << 32)};
  }

  /// Returns the indexes of the seats that have this role, or of all seats.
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
    // With real devices, the real cable already has the bench's delay, so it is not simulated too.
    return cables_.emplace_back(world_, rate,
                                real_devices_ ? Duration() : bench_.delay.value_or(Duration()));
  }

  sim::SwitchDevice& add_switch() {
    const auto& kind = bench_.device({Role::network_switch}).kind;
    if (const auto* const library = std::get_if<sim::DesignLibrary>(&kind))
      return *switches_.emplace_back(
          std::make_unique<sim::DesignSwitch>(world_, *library, random_.next()));
    return *switches_.emplace_back(std::make_unique<sim::NetworkSwitch>(
        world_, std::get<sim::DeviceModel>(kind), random_.fork()));
  }

  /// Captures the frames at this cable end, unless another end is already being captured.
  void tap(End& end) {
    if (testbed_.options().tap && !tap_) tap_.emplace(end, tap_sink());
  }

  sim::Tap::Sink tap_sink() {
    if (!testbed_.options().tap) return {};
    return [this](Time first_bit, Octets frame) {
      if (first_bit <= experiment_end()) testbed_.options().tap(first_bit, frame);
    };
  }

  /// Creates a seat's simulated host at the end of a cable. If the Cabling asks for lines (Ports
  /// that can apply rules to a host's traffic), a receiver gets a PassThrough in front of it.
  void attach_host(std::size_t seat, End& end) {
    End* nic = &end;
    if (cabling_.play == Play::none && cabling_.seats[seat].role == Role::receiver) {
      tap(end);
      if (cabling_.lines) {
        sim::Cable& stub = cables_.emplace_back(world_, end.rate(), Duration());
        lines_[seat] = pass_throughs_.emplace_back(end, stub.near()).line();
        nic = &stub.far();
      }
    }
    if (const auto* const library = std::get_if<sim::DesignLibrary>(&device_of(seat).kind)) {
      hosts_[seat] =
          std::make_unique<sim::DesignHost>(*nic, *library, number_of(seat), random_.next());
      return;
    }
    hosts_[seat] = std::make_unique<sim::SimulatedHost>(
        *nic, std::get<sim::DeviceModel>(device_of(seat).kind), number_of(seat), random_.fork());
  }

  void attach_to_switch(sim::SwitchDevice& device, const Seats& seats) {
    for (const std::size_t seat : seats) {
      sim::Cable& cable = add_cable(rate_of(seat));
      attach_host(seat, cable.far());
      device.plug(cable.near(), {hosts_[seat]->mac()});
    }
  }

  bool through_bench_switch() const { return testbed_.has_switch_on_path(cabling_); }

  /// Cables the devices to each other, with no tester.
  void cable_devices_together() {
    if (cabling_.seats.size() > 2 || through_bench_switch() || rate_of(0) != rate_of(1)) {
      attach_to_switch(add_switch(), seats_of({}));
      return;
    }
    sim::Cable& cable = add_cable(rate_of(0));
    attach_host(0, cable.near());
    attach_host(1, cable.far());
  }

  /// Opens the engine on `ports_`. `first_arm` is the bench's arm that becomes its port 0.
  void make_tester(std::size_t first_arm) {
    tap(*ports_.front().cable);
    TesterOptions options = testbed_.options().tester;
    options.seed = random_.next();
    const bool forwards = cabling_.play == Play::network_switch;
    tester_ =
        Tester::make(bench_, ports_, options, {real_devices_, first_arm, forwards, tap_sink()});
    // Whether a NIC passes pause frames on is known only once it is open.
    network_.pause_frames = network_.pause_frames && tester_->hears_pauses();
    // A NIC's timestamps are taken to have a constant offset of at most half their resolution.
    if (bench_.engine == Engine::dpdk) network_.random_stamp_error = port(0).resolution() / 2;
  }

  /// Cables the tester's two ports to a switch under test.
  void cable_around_switch() {
    sim::Cable& first = add_cable(bench_.rate);
    sim::Cable& second = add_cable({bench_.rate.bits_per_second / (cabling_.slow_egress ? 2 : 1)});
    ports_ = {{&first.near(), tester_mac(0)}, {&second.near(), tester_mac(1)}};
    if (!real_devices_) {
      sim::SwitchDevice& device = add_switch();
      // The model learns MAC addresses. A user's design might not, so it is given them.
      const bool is_design = !device_of(0).is_model();
      device.plug(first.far(), std::vector(is_design ? 1 : 0, tester_mac(0)));
      device.plug(second.far(), std::vector(is_design ? 1 : 0, tester_mac(1)));
    }
    make_tester(/*first_arm=*/0);
    if (!real_devices_) return;
    if (tester_->io() == nullptr) {
      wire_.emplace(world_).join(first.far(), interface(0));
      wire_->join(second.far(), interface(1));
    }
    for (std::size_t arm = 0; arm < gateways().size(); ++arm)
      neighbours_.emplace_back(loop(), port(arm), std::vector{bench_.addresses[arm]});
  }

  std::vector<IpAddress> gateways() const {
    const auto* const real = std::get_if<RealSwitch>(&device_of(0).kind);
    return real != nullptr ? real->gateways : std::vector<IpAddress>();
  }

  /// Adds a tester port that leads to these seats, through a simulated switch if one is needed.
  /// Returns the outermost cable end, to which real hosts are then joined.
  End& add_arm(const Seats& seats) {
    const bool in_line = cabling_.play == Play::network_switch;
    const bool needs_switch =
        (through_bench_switch() && !in_line) || (seats.size() > 1 && !real_devices_);
    sim::Cable& cable = add_cable(needs_switch ? bench_.rate : rate_of(seats.front()));
    const Mac mac = ports_.emplace_back(TesterPort{&cable.near(), tester_mac(ports_.size())}).mac;
    if (!needs_switch) {
      if (!real_devices_) attach_host(seats.front(), cable.far());
      return cable.far();
    }
    // When the tester is in line, it forwards for the hosts on its other side. So the switch is
    // first told that every host is behind the tester's port. `attach_to_switch` then moves the
    // hosts that are cabled to this switch to their own ports.
    std::vector<Mac> macs_behind_port{mac};
    for (const std::size_t seat : seats_of({}))
      macs_behind_port.push_back(mac_for(sim::simulated_address(number_of(seat), IpVersion::v4)));
    sim::SwitchDevice& device = add_switch();
    device.plug(cable.far(), macs_behind_port);
    if (!real_devices_) {
      attach_to_switch(device, seats);
      return cable.far();
    }
    sim::Cable& to_hosts = add_cable(bench_.rate);
    device.plug(to_hosts.near(), {});
    return to_hosts.far();
  }

  /// Cables the tester to senders or receivers, or in line between them.
  void cable_tester() {
    const bool in_line = cabling_.play == Play::network_switch;
    const bool two_arms = !real_devices_ || bench_.arms == 2;
    const std::vector<Seats> arms =
        in_line && two_arms ? std::vector{seats_of(Role::sender), seats_of(Role::receiver)}
                            : std::vector<Seats>(1, seats_of({}));
    std::vector<End*> outer_ends;
    outer_ends.reserve(arms.size());
    for (const Seats& seats : arms) outer_ends.push_back(&add_arm(seats));
    // With two arms, a real receiver is on the second.
    const std::size_t first_arm =
        real_devices_ && two_arms && cabling_.play == Play::sender ? 1 : 0;
    make_tester(first_arm);
    if (in_line)
      std::ranges::fill(lines_, Line{&tester_->port(0), &tester_->port(arms.size() - 1)});
    if (!real_devices_) return;

    Io& io = tester_->io() != nullptr ? *tester_->io() : wire_.emplace(world_).io();
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      if (wire_) wire_->join(*outer_ends[arm], interface(first_arm + arm));
      Port& port = tester_->port(arm);
      if (network_.direct_cable) watch_for_switch(arms[arm], port, *outer_ends[arm]);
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

  /// Watches received frames for evidence of a switch between the tester and these real hosts.
  void watch_for_switch(const Seats& seats, Port& port, End& cable_end) {
    std::set<IpAddress> addresses;
    for (const std::size_t seat : seats)
      addresses.insert(std::get<HostSettings>(device_of(seat).kind).address);
    SwitchDetector& detector = detectors_.emplace_back(addresses, !bench_.states_direct_cable);
    // A Port's records omit the TTL of RoCE frames, so watch the simulated cable if it is in use.
    if (wire_) {
      cable_end.watch([&detector, own_mac = port.mac()](const auto& passing, Time /*first_bit*/) {
        // Skip the tester's own frames, by their source MAC address in bytes 6 to 11.
        const Octets frame = passing->bytes;
        if (passing->whole && Mac{big_endian(frame.subspan(6, 6))} != own_mac) detector.see(frame);
      });
    } else {
      watches_.push_back(port.listen([&detector](const Record& record) {
        if (record.received() && !record.bad_fcs) detector.see(record.bytes);
      }));
    }
    watches_.push_back(loop().add_poller([this, &detector] {
      if (const std::optional<std::string>& evidence = detector.evidence())
        testbed_.on_switch_detected(*evidence);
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
  bool real_devices_;
  Random random_;
  std::deque<SwitchDetector> detectors_;
  /// The callbacks that feed and poll `detectors_`.
  std::vector<Subscription> watches_;

  sim::World world_;
  /// Used only when there is no tester, which otherwise supplies the Loop.
  Loop own_loop_{world_};

  std::deque<sim::Cable> cables_;
  std::optional<sim::Tap> tap_;
  std::vector<std::unique_ptr<sim::SwitchDevice>> switches_;
  std::deque<sim::PassThrough> pass_throughs_;
  std::vector<TesterPort> ports_;
  std::unique_ptr<Tester> tester_;
  /// Joins the simulated cables to Linux interfaces, if the engine has no real ports.
  std::optional<sim::LinuxWire> wire_;
  std::deque<Neighbours> neighbours_;
  /// Both are indexed by seat.
  std::vector<std::unique_ptr<Host>> hosts_;
  std::vector<Line> lines_;
};

}  // namespace

std::unique_ptr<Rig> make_rig(const BenchTestbed& testbed, const Cabling& cabling) {
  return std::make_unique<BenchRig>(testbed, cabling);
}

}  // namespace rocelab
