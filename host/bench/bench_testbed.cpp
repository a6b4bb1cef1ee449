#include "bench/bench_testbed.hpp"

#include <algorithm>

#include "bench/bench_rig.hpp"
#include "bench/dpdk_tester.hpp"
#include "port/fpga/alveo_device.hpp"
#include "port/fpga/fpga_engine.hpp"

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
      bench_.limits.in_place ? bench_.in_place_reason : options_.way->switch_sign;
  return fmt::format(
      "{}: is in place{}, so the tester's traffic would share a switch with others; add the line "
      "max_rate = \"1Gbps\" to [tester], with the most that it may send, or max_rate = "
      "\"unlimited\"",
      bench_.place, reason ? " (" + *reason + ")" : "");
}

void BenchTestbed::found_switch(const std::string& sign) const {
  if (in_place()) return;
  options_.way->switch_sign = sign;
  if (const std::optional<std::string> error = missing_max_rate(); error && options_.sends_traffic)
    throw InputError("{}", *error);
  if (options_.announce) options_.announce("The bench is treated as in place, since " + sign + ".");
}

bool BenchTestbed::has_switch_on_way(const Cabling& cabling) const {
  const bool in_place = bench_.limits.in_place;
  if (has(Role::network_switch)) return cabling.through_switch || in_place;
  return in_place && !bench_.device(cabling.seats.front()).real();
}

Network BenchTestbed::network(const Cabling& cabling) const {
  Network network = bench_.limits;
  const Device& first = bench_.device(cabling.seats.front());
  network.live = first.real();
  network.in_place = in_place();
  network.may_stall = network.may_stall || !network.live;
  const bool direct = cabling.seats.size() == 1 && !has_switch_on_way(cabling);
  network.rate = direct ? rate_of(cabling.seats.front()) : bench_.rate;
  if (const auto* const host = std::get_if<HostSettings>(&first.kind)) {
    network.ip = host->address.version();
    network.addresses = std::ranges::count(bench_.addresses, *network.ip, &IpAddress::version);
  } else if (network.live && !bench_.addresses.empty()) {
    network.ip = bench_.addresses.front().version();
  }
  return network;
}

void BenchTestbed::check(const Cabling& cabling) const {
  const bool any_real = std::ranges::any_of(bench_.devices, [](const auto& entry) {
    return std::ranges::any_of(entry.second, &Device::real);
  });
  for (const Seat& seat : cabling.seats) {
    if (any_real && !has(seat.role)) {
      throw InputError(
          "{0}: has a real device, but not as {1}; add a [{1}] table, or change the scenario's "
          "play",
          bench_.place, name_of(seat.role));
    }
    if (bench_.device(seat).real() != bench_.device(cabling.seats.front()).real())
      throw InputError("{}: real and simulated hosts cannot be in one run; use one kind",
                       bench_.place);
    if (bench_.device(seat).real() && seat.copy > 0)
      throw InputError(
          "{}: a real host has no copies; remove senders, and give each host a [[sender]] and a "
          "flow",
          bench_.place);
  }
  if (network(cabling).live) check_real(cabling);
  check_link_rates(cabling);
}

void BenchTestbed::check_link_rates(const Cabling& cabling) const {
  const bool on_fpga = bench_.engine == Engine::rtl || bench_.engine == Engine::xrt;
  if (!on_fpga || cabling.play == Play::none) return;
  // The tester's cable has a device's own rate only where it leads straight to that device.
  const bool in_line = cabling.play == Play::network_switch;
  for (const Seat& seat : cabling.seats) {
    const bool direct = std::ranges::count(cabling.seats, seat.role, &Seat::role) == 1 &&
                        (in_line || !has_switch_on_way(cabling));
    const Rate rate = direct ? rate_of(seat) : bench_.rate;
    const std::string key = direct && bench_.device(seat).rate ? name_of(seat.role) : "link";
    if (bench_.engine == Engine::xrt && rate != FpgaEngine::mac_rate) {
      throw InputError("{}: a card's ports run at {} alone, and {}.rate is {}; change it",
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
    throw InputError("{}: the tester cannot see real hosts unless it plays a role; play switch",
                     bench_.place);
  if (cabling.play != Play::network_switch) return;
  if (cabling.seats.size() > 2)
    throw InputError(
        "{}: in line, the tester joins one real sender to one real receiver; use one of each",
        bench_.place);
  const auto& sender = std::get<HostSettings>(bench_.device(cabling.seats.front()).kind);
  const auto& receiver = std::get<HostSettings>(bench_.device(cabling.seats.back()).kind);
  if (sender.address == receiver.address)
    throw InputError("{}: a host's frames to itself pass no switch; use two hosts", bench_.place);
  if (sender.gateway && bench_.arms == 1)
    throw InputError(
        "{}: on one arm the tester must be on the hosts' own subnet; remove tester.gateway",
        bench_.place);
}

Words BenchTestbed::commands(const Seat& seat, const Workload& workload, std::size_t first_qp,
                             bool rping) const {
  const auto* const host = std::get_if<HostSettings>(&bench_.device(seat).kind);
  return host != nullptr ? RealHost::rehearse(*host, workload, first_qp, rping) : Words();
}

Rerouting BenchTestbed::rerouting(const Cabling& cabling) const {
  Rerouting commands;
  if (cabling.play != Play::network_switch || !network(cabling).live || bench_.arms == 2)
    return commands;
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
  if (!network(cabling).live && bench_.dpdk.devices.empty()) return;
  if (devices.empty() || (bench_.has_real_switch() && devices.size() != 2)) {
    throw InputError(
        "{}: on the dpdk engine, {} in tester.device; add that", bench_.place,
        bench_.has_real_switch() ? "a real switch takes two ports" : "real hosts need a port");
  }
  // Before any host is asked anything.
  open_nics(devices);
  if (!network(cabling).live || has_switch_on_way(cabling)) {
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
  if (bench_.engine != Engine::xrt) {
    if (bench_.has_real_switch() && bench_.interfaces.size() != 2) {
      throw InputError(
          "{}: a real switch takes two ports; name two Linux interfaces in tester.interface, or "
          "use --engine xrt",
          bench_.place);
    }
    return;
  }
  if (options_.tester.stand_in != nullptr) return;
  AlveoDevice::count();
  if (!network(cabling).live || has_switch_on_way(cabling)) {
    throw InputError(
        "a card cannot be cabled to a simulated device; give a bench of real ones, or use --engine "
        "rtl");
  }
}

Sysfs* BenchTestbed::sysfs_of(const Seat& seat) {
  const auto* const host = std::get_if<HostSettings>(&bench_.device(seat).kind);
  if (host == nullptr) return nullptr;
  return &sysfs_.try_emplace({seat.role, seat.device}, *host).first->second;
}

HostFacts BenchTestbed::facts(const Seat& seat) {
  Sysfs* const sysfs = sysfs_of(seat);
  return sysfs != nullptr ? sysfs->facts() : HostFacts();
}

/// Before the first traffic to a host, pings it for its TTL and listens for as long as a switch
/// waits between BPDUs. Every Rig goes on watching, since LLDP comes only twice a minute.
void BenchTestbed::listen_for_switch(const Cabling& cabling) {
  constexpr Duration hello_time = 2100ms;
  if (in_place() || bench_.states_direct_cable) return;
  std::vector<std::size_t> unchecked;
  for (std::size_t seat = 0; seat < cabling.seats.size(); ++seat) {
    const auto* const host = std::get_if<HostSettings>(&bench_.device(cabling.seats[seat]).kind);
    if (host == nullptr) return;
    // The user's own program may be sending already, and would time out meanwhile.
    if (!host->given.empty() && cabling.seats[seat].role == Role::sender) return;
    if (options_.way->checked.insert(host->address).second) unchecked.push_back(seat);
  }
  if (unchecked.empty()) return;

  TestbedOptions unrecorded = options_;
  unrecorded.tap = {};
  unrecorded.tester.next_waves = {};
  unrecorded.timed = {};
  const BenchTestbed listener(bench_, unrecorded);
  const std::unique_ptr<Rig> rig = make_rig(listener, cabling);
  const Time start = rig->loop().now();
  for (const std::size_t seat : unchecked) dynamic_cast<RealHost&>(rig->host(seat)).ping();
  rig->loop().run_until([&] { return in_place(); }, start + hello_time);
}

std::unique_ptr<Rig> BenchTestbed::cable(const Cabling& cabling) {
  check(cabling);
  if (bench_.limits.in_place && cabling.seats.front().role == Role::network_switch)
    throw Unreachable("{}", no_switch_in_place);
  check_engine(cabling);
  for (const Seat& seat : cabling.seats) {
    if (Sysfs* const sysfs = sysfs_of(seat))
      bench_.devices.at(seat.role).at(seat.device).kind = sysfs->completed();
  }
  listen_for_switch(cabling);
  if (!bench_.limits.in_place && in_place()) {
    bench_.limits.in_place = true;
    bench_.in_place_reason = options_.way->switch_sign;
  }
  return make_rig(*this, cabling);
}

}  // namespace rocelab
