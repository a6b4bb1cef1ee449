#include "bench/dpdk_doctor.hpp"

#include "bench/dpdk_tester.hpp"
#include "common/interrupt.hpp"

namespace rocelab {
namespace {

std::string offloads_of(const Nic& nic, const Bench& bench) {
  const NicFacts& facts = nic.facts();
  const Timing timing = dpdk_timing(nic, bench);
  Words parts{fmt::format(
      "{} paces by {} and timestamps by the {}, to {}; frames of up to {} bytes", facts.driver,
      pacing_names()[static_cast<std::size_t>(timing.pacing)],
      facts.has_rx_timestamps ? "NIC" : "TSC", to_text(timing.resolution), facts.longest_frame)};
  if (facts.kind != NicFacts::Kind::physical) return parts.front();
  if (!facts.has_tx_scheduling && facts.driver.starts_with("mlx5"))
    parts.emplace_back("on a ConnectX-6 Dx, tx_pp=500 in tester.device turns scheduling on");
  parts.emplace_back(facts.has_roce_flow_rule ? "a flow rule claims UDP 4791"
                                              : "it accepted no flow rule for UDP 4791");
  if (!facts.passes_pauses)
    parts.emplace_back("it does not pass on pause frames, so the PFC traits need a card");
  return join(parts, "; ");
}

}  // namespace

std::vector<Check> examine_dpdk(const Bench& bench, const Machine& machine) {
  const std::vector<DeviceName> devices = dpdk_devices(bench);
  const Cores cores = dpdk_cores(bench, devices.size());
  std::vector<Check> checks;
  /// Runs one check on every port, or skips it unless `can_run`. Returns whether it passed.
  const auto check = [&](const char* name, bool can_run, const auto& examine) {
    Check& result = checks.emplace_back(Check{name});
    if (!can_run) return false;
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
  const auto check_device = [&](const char* name, bool can_run, auto member) {
    return check(name, can_run, [&](std::size_t port) { return (machine.*member)(devices[port]); });
  };
  const auto check_core = [&](const char* name, bool can_run, auto member) {
    return check(name, can_run,
                 [&](std::size_t port) { return (machine.*member)(devices[port], cores[port]); });
  };

  const bool present = check_device("device", true, &Machine::presence);
  const bool has_huge_pages = check_device("huge pages", true, &Machine::huge_pages);
  const bool is_bound = check_device("driver binding", present, &Machine::binding);
  check_core("NUMA", present, &Machine::numa);
  check_core("core isolation", true, &Machine::isolation);
  check_device("steering", present, &Machine::roce_off);

  std::vector<Nic*> nics;
  const bool open = check("port", is_bound && has_huge_pages, [&](std::size_t port) {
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
