#include "bench/bench_testbed.hpp"

#include <algorithm>

#include "bench/bench_rig.hpp"
#include "bench/card_host.hpp"
#include "bench/dpdk_tester.hpp"
#include "engine/fpga/fpga_engine.hpp"

namespace rocelab {

Words BenchTestbed::names(Role role) const {
  if (!has(role)) return {""};
  Words names;
  std::ranges::transform(bench_.devices.at(role), std::back_inserter(names), &Device::name);
  return names;
}

std::optional<std::string> BenchTestbed::missing_max_rate() const {
  if (!in_place() || !bench_.has_real_host() || bench_.states_max_rate) return {};
  const std::optional<std::string>& reason =
      !bench_.limits.direct_cable ? bench_.in_place_reason : options_.detection->evidence;
  return fmt::format(
      "{}: is in place{}, so the tester's traffic would share a switch with others; add the line "
      "max_rate = \"1Gbps\" to [tester], with the most that it may send, or max_rate = "
      "\"unlimited\"",
      bench_.place, reason ? " (" + *reason + ")" : "");
}

void BenchTestbed::on_switch_detected(const std::string& evidence) const {
  if (in_place()) return;
  options_.detection->evidence = evidence;
  if (const std::optional<std::string> error = missing_max_rate(); error && options_.sends_traffic)
    throw InputError("{}", *error);
  if (options_.announce)
    options_.announce("The bench is treated as in place, since " + evidence + ".");
}

bool BenchTestbed::has_switch_on_path(const Cabling& cabling) const {
  const bool in_place = !bench_.limits.direct_cable;
  if (has(Role::network_switch)) return cabling.through_switch || in_place;
  return in_place && !bench_.device(cabling.seats.front()).real();
}

Network BenchTestbed::network(const Cabling& cabling) const {
  Network network{{bench_.limits}};
  const Device& first = bench_.device(cabling.seats.front());
  network.direct_cable = !in_place();
  if (first.real()) {
    // Only a card, or a NIC that DPDK drives directly, keeps frames out of the operating system.
    const bool bypasses_os = bench_.engine == Engine::xrt ||
                             (bench_.runs_on_physical_nic() &&
                              std::ranges::all_of(bench_.dpdk.devices, &DeviceName::is_pci));
    network.precise_timestamps = network.pause_frames = network.jumbo_frames = bypasses_os;
    // 256 MiB, or 4 MiB through an operating system.
    network.largest_message = {(bypasses_os ? 256U : 4U) << 20};
    network.software_driven = network.runs_perftest = network.real_time = true;
    network.fixed_cabling = network.fixed_addresses = true;
    network.device_tap = false;
  } else {
    network.may_stall = true;
  }
  const bool direct = cabling.seats.size() == 1 && !has_switch_on_path(cabling);
  network.rate = direct ? rate_of(cabling.seats.front()) : bench_.rate;
  if (const auto* const host = first.real_host()) {
    network.ip = host->address.version();
    network.addresses = std::ranges::count(bench_.addresses, *network.ip, &IpAddress::version);
  } else if (first.real() && !bench_.addresses.empty()) {
    network.ip = bench_.addresses.front().version();
  }
  for (const Seat& seat : cabling.seats) {
    if (const auto* const library = std::get_if<sim::DesignLibrary>(&bench_.device(seat).kind))
      library->narrow(network);
  }
  if (cabling.fixed_mtu) network.mtus = {*cabling.fixed_mtu};
  return network;
}

void BenchTestbed::check(const Cabling& cabling) const {
  for (const Seat& seat : cabling.seats) {
    if (!has(seat.role) && bench_.has_real_device()) {
      throw InputError(
          "{0}: has a real device, but not as {1}; add a [{1}] table, or change the scenario's "
          "`play`",
          bench_.place, name_of(seat.role));
    }
    if (bench_.device(seat).real() != bench_.device(cabling.seats.front()).real())
      throw InputError("{}: real and simulated hosts cannot be in one run; use one kind",
                       bench_.place);
    if (bench_.device(seat).real() && seat.copy > 0)
      throw InputError(
          "{}: a real host has no copies; remove `senders`, and give each host a [[sender]] and a "
          "flow",
          bench_.place);
  }
  if (has_real_devices(cabling)) check_real(cabling);
  check_link_rates(cabling);
}

void BenchTestbed::check_link_rates(const Cabling& cabling) const {
  const bool on_fpga = bench_.engine == Engine::rtl || bench_.engine == Engine::xrt;
  if (!on_fpga || cabling.play == Play::none) return;
  // The tester's cable runs at a device's own rate only if it leads straight to that device.
  const bool in_line = cabling.play == Play::network_switch;
  for (const Seat& seat : cabling.seats) {
    const bool direct = std::ranges::count(cabling.seats, seat.role, &Seat::role) == 1 &&
                        (in_line || !has_switch_on_path(cabling));
    const Rate rate = direct ? rate_of(seat) : bench_.rate;
    const std::string key = direct && bench_.device(seat).rate ? name_of(seat.role) : "link";
    if (bench_.engine == Engine::xrt && rate != FpgaEngine::mac_rate) {
      throw InputError("{}: a card's ports run only at {}, and {}.rate is {}; change it",
                       bench_.place, to_text(FpgaEngine::mac_rate), key, to_text(rate));
    }
    if (rate > FpgaEngine::mac_rate) {
      throw InputError(
          "{}: the rtl engine's ports run at up to {}, not {}; lower {}.rate, or use --engine "
          "model",
          bench_.place, to_text(FpgaEngine::mac_rate), to_text(rate), key);
    }
  }
}

void BenchTestbed::check_real(const Cabling& cabling) const {
  if (const std::optional<std::string> error = missing_max_rate(); error && options_.sends_traffic)
    throw InputError("{}", *error);
  if (cabling.play == Play::none)
    throw InputError(
        "{}: the tester cannot see real hosts unless it plays a role; set play = \"switch\"",
        bench_.place);
  if (cabling.play != Play::network_switch) return;
  if (cabling.seats.size() > 2)
    throw InputError(
        "{}: in line, the tester joins one real sender to one real receiver; use one of each",
        bench_.place);
  const auto& sender = std::get<HostSettings>(bench_.device(cabling.seats.front()).kind);
  const auto& receiver = std::get<HostSettings>(bench_.device(cabling.seats.back()).kind);
  if (sender.address == receiver.address)
    throw InputError("{}: sender and receiver have one address; use two hosts", bench_.place);
  if (sender.gateway && bench_.arms == 1)
    throw InputError(
        "{}: on one arm the tester must be on the hosts' own subnet; remove tester.gateway",
        bench_.place);
}

Words BenchTestbed::commands(const Seat& seat, const Workload& workload, std::size_t first_qp,
                             bool rping) const {
  const auto* const host = bench_.device(seat).real_host();
  return host != nullptr ? RealHost::dry_run(*host, workload, first_qp, rping) : Words();
}

Rerouting BenchTestbed::rerouting(const Cabling& cabling) const {
  Rerouting commands;
  if (cabling.play != Play::network_switch || !has_real_devices(cabling) || bench_.arms == 2)
    return commands;
  // With one arm, each host must send to the tester in place of its peer. So give each a neighbour
  // entry that maps the IP address of its peer to the MAC address of the tester.
  for (std::size_t side = 0; side < 2; ++side) {
    const auto address = [&](std::size_t seat) {
      return to_text(std::get<HostSettings>(bench_.device(cabling.seats[seat]).kind).address);
    };
    const auto command = [&](const char* verb, const std::string& rest) {
      return fmt::format(
          R"(on {0}: ip neigh {1} {2}{3} dev $(ip -o route get {2} | sed 's/.* dev \([^ ]*\).*/\1/'))",
          address(side), verb, address(1 - side), rest);
    };
    commands.set.push_back(
        command("replace", " lladdr " + to_text(mac_for(bench_.addresses.front()))));
    commands.undo.push_back(command("del", ""));
  }
  return commands;
}

void BenchTestbed::check_dpdk(const Cabling& cabling) const {
  const std::vector<DeviceName> devices = dpdk_devices(bench_);
  if (!has_real_devices(cabling) && bench_.dpdk.devices.empty()) return;
  if (devices.empty() || (bench_.has_real_switch() && devices.size() != 2)) {
    throw InputError(
        "{}: on the dpdk engine, {} in tester.device; add that", bench_.place,
        bench_.has_real_switch() ? "a real switch takes two ports" : "real hosts need a port");
  }
  // Open the NICs now, so that a failure is reported before any host is contacted.
  open_nics(devices);
  if (!has_real_devices(cabling) || has_switch_on_path(cabling)) {
    throw InputError(
        "{}: a DPDK device cannot be cabled to a simulated one; give a bench of real ones, or "
        "remove tester.device",
        bench_.place);
  }
}

void BenchTestbed::check_engine(const Cabling& cabling) const {
  if (cabling.play == Play::none) return;
  if (bench_.engine == Engine::dpdk) {
    check_dpdk(cabling);
    return;
  }
  if (bench_.dpdk.resolution) {
    throw InputError(
        "{}: tester.resolution simulates a DPDK port; use --engine dpdk, or remove the key",
        bench_.place);
  }
  if (bench_.engine != Engine::xrt) {
    if (bench_.has_real_switch() && bench_.interfaces.size() != 2) {
      throw InputError(
          "{}: a real switch takes two ports; name two Linux interfaces in tester.interface, or "
          "use --engine xrt",
          bench_.place);
    }
    return;
  }
  check_card_cabling(has_real_devices(cabling) && !has_switch_on_path(cabling));
}

Sysfs* BenchTestbed::sysfs_of(const Seat& seat) {
  const auto* const host = bench_.device(seat).real_host();
  if (host == nullptr) return nullptr;
  return &sysfs_.try_emplace({seat.role, seat.device}, *host).first->second;
}

HostFacts BenchTestbed::facts(const Seat& seat) {
  Sysfs* const sysfs = sysfs_of(seat);
  return sysfs != nullptr ? sysfs->facts() : HostFacts();
}

/// Checks for a switch before the first traffic to a host. It pings the host to see the reply's
/// TTL, and listens for one spanning-tree hello interval. Every Rig keeps watching afterwards,
/// because LLDP frames come only every 30 s.
void BenchTestbed::detect_switch(const Cabling& cabling) {
  constexpr Duration hello_time = 2100ms;
  if (in_place() || bench_.states_direct_cable) return;
  std::vector<std::size_t> unchecked_seats;
  for (std::size_t seat = 0; seat < cabling.seats.size(); ++seat) {
    const auto* const host = bench_.device(cabling.seats[seat]).real_host();
    if (host == nullptr) return;
    // A sender that the user started may already be sending, and would time out during the wait.
    if (!host->given.empty() && cabling.seats[seat].role == Role::sender) return;
    if (options_.detection->checked.insert(host->address).second) unchecked_seats.push_back(seat);
  }
  if (unchecked_seats.empty()) return;

  TestbedOptions unrecorded_options = options_;
  unrecorded_options.tap = {};
  unrecorded_options.tester.next_waves = {};
  unrecorded_options.on_timing = {};
  const BenchTestbed listener(bench_, unrecorded_options);
  const std::unique_ptr<Rig> rig = make_rig(listener, cabling);
  const Time start = rig->loop().now();
  for (const std::size_t seat : unchecked_seats) dynamic_cast<RealHost&>(rig->host(seat)).ping();
  rig->loop().run_until([&] { return in_place(); }, start + hello_time);
}

std::unique_ptr<Rig> BenchTestbed::cable(const Cabling& cabling) {
  check(cabling);
  if (!bench_.limits.direct_cable && cabling.seats.front().role == Role::network_switch)
    throw Unreachable("{}", no_switch_in_place);
  check_engine(cabling);
  for (const Seat& seat : cabling.seats) {
    // Fill in the RDMA device and the GID index, if the bench leaves them out.
    if (Sysfs* const sysfs = sysfs_of(seat))
      bench_.devices.at(seat.role).at(seat.device).kind = sysfs->settings();
  }
  detect_switch(cabling);
  if (bench_.limits.direct_cable && in_place()) {
    bench_.limits.direct_cable = false;
    bench_.in_place_reason = options_.detection->evidence;
  }
  return make_rig(*this, cabling);
}

}  // namespace rocelab
