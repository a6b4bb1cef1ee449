#include "bench/dpdk_doctor.hpp"

#include "base/interrupt.hpp"
#include "bench/dpdk_tester.hpp"

namespace rocelab {
namespace {

std::string offloads_of(const Nic& nic, const Bench& bench) {
  const NicFacts& facts = nic.facts();
  const Timing timing = dpdk_timing(nic, bench);
  Words parts{fmt::format("{} paces by {} and stamps by the {}, to {}; frames of up to {} bytes",
                          facts.driver, pacing_names()[static_cast<std::size_t>(timing.pacing)],
                          facts.stamps ? "NIC" : "TSC", to_text(timing.resolution),
                          facts.longest_frame)};
  if (facts.kind != NicFacts::Kind::physical) return parts.front();
  if (!facts.schedules && facts.driver.starts_with("mlx5"))
    parts.emplace_back("on a ConnectX-6 Dx, tx_pp=500 in tester.device turns scheduling on");
  parts.emplace_back(facts.steered ? "a flow rule claims UDP 4791"
                                   : "it took no flow rule for UDP 4791");
  if (!facts.passes_pauses)
    parts.emplace_back("it keeps pause frames to itself, so the traits of PFC take a card");
  return join(parts, "; ");
}

}  // namespace

std::vector<Check> examine_dpdk(const Bench& bench, const Machine& machine) {
  const std::vector<DeviceName> devices = dpdk_devices(bench);
  const Cores cores = dpdk_cores(bench, devices.size());
  std::vector<Check> checks;
  /// Returns whether every port passed.
  const auto check = [&](const char* name, bool possible, const auto& examine) {
    Check& result = checks.emplace_back(Check{name});
    if (!possible) return false;
    try {
      Words found;
      for (std::size_t port = 0; port < devices.size(); ++port) found.push_back(examine(port));
      found.erase(std::ranges::unique(found).begin(), found.end());
      result = {name, Check::Result::ok, join(found, "; ")};
    } catch (const Error& error) {
      throw_if_interrupted();
      result = {name, Check::Result::failed, error.what()};
    }
    return result.result == Check::Result::ok;
  };
  const auto of_device = [&](const char* name, bool possible, auto member) {
    return check(name, possible,
                 [&](std::size_t port) { return (machine.*member)(devices[port]); });
  };
  const auto of_core = [&](const char* name, bool possible, auto member) {
    return check(name, possible,
                 [&](std::size_t port) { return (machine.*member)(devices[port], cores[port]); });
  };

  const bool present = of_device("device", true, &Machine::presence);
  const bool paged = of_device("huge pages", true, &Machine::huge_pages);
  const bool bound = of_device("driver binding", present, &Machine::binding);
  of_core("NUMA", present, &Machine::numa);
  of_core("core isolation", true, &Machine::isolation);
  of_device("steering", present, &Machine::roce_off);

  std::vector<Nic*> nics;
  const bool open = check("port", bound && paged, [&](std::size_t port) {
    nics = open_nics(devices);
    return devices[port].text() + " is open";
  });
  check("link", open, [&](std::size_t port) {
    const Rate rate = await_link(*nics[port], bench);
    return devices[port].is_pci() ? "up at " + to_text(rate) : "up";
  });
  check("offloads", open, [&](std::size_t port) { return offloads_of(*nics[port], bench); });
  return checks;
}

}  // namespace rocelab
