#include "bench/doctor.hpp"

#include <deque>

#include "bench/card_tester.hpp"
#include "bench/dpdk_doctor.hpp"
#include "bench/dpdk_tester.hpp"
#include "bench/self_test.hpp"
#include "common/interrupt.hpp"

namespace rocelab {
namespace {

/// Simulated loopback cables for the tester's ports. If `joined`, one cable connects the two ports.
/// Otherwise, each port has a cable that returns its own frames.
class LoopbackCables {
 public:
  LoopbackCables(const Bench& bench, std::size_t count, bool joined) {
    while (ports.size() < count) {
      const Mac mac = mac_for(
          sim::simulated_address(static_cast<std::uint8_t>(10 + ports.size()), IpVersion::v4));
      if (joined && !ports.empty()) {
        ports.push_back({&cables_.back().far(), mac});
        continue;
      }
      sim::Cable& cable =
          cables_.emplace_back(world_, bench.rate, bench.delay.value_or(Duration()));
      if (!joined) sim::relay(cable.far(), cable.far());
      ports.push_back({&cable.near(), mac});
    }
  }

  std::vector<TesterPort> ports;

 private:
  sim::World world_;
  std::deque<sim::Cable> cables_;
};

/// Runs the checks of `rocelab doctor`. All checks start as skipped and pass in order, so an error
/// belongs to the first one that is still skipped.
class Doctor {
 public:
  Doctor(const Bench& bench, const TestbedOptions& options, CableLoop loop)
      : bench_(bench), options_(options), cable_loop_(loop) {
    const bool is_xrt = bench.engine == Engine::xrt;
    Words names = is_xrt ? Words{"driver", "card", "image", "design", "loopback"} : Words{"engine"};
    names.insert(names.end(), {"frames", "line rate", "pacing", "pause frames"});
    if (is_xrt) names.insert(names.end(), {"calibration", "link"});
    for (const Seat& seat : real_hosts()) names.push_back(label_of(seat));
    for (const std::string& name : names) checkup_.checks.push_back({name});
  }

  Checkup examine() {
    if (bench_.engine == Engine::dpdk && !dpdk_devices(bench_).empty()) {
      const std::vector<Check> checks = examine_dpdk(bench_, Machine());
      checkup_.checks.insert(checkup_.checks.begin(), checks.begin(), checks.end());
      if (checks.back().result != Check::Result::ok) return checkup_;
    }
    try {
      bench_.engine == Engine::xrt ? examine_card() : examine_simulation();
      examine_hosts();
    } catch (const Error& error) {
      throw_if_interrupted();
      const auto next = std::ranges::find(checkup_.checks, Check::Result::skipped, &Check::result);
      *next = {next->name, Check::Result::failed, error.what()};
    }
    return checkup_;
  }

 private:
  void pass(const std::string& name, const std::string& detail) {
    *std::ranges::find(checkup_.checks, name, &Check::name) = {name, Check::Result::ok, detail};
  }

  void run_self_tests(std::deque<SelfTest>& self_tests) {
    for (const auto& [name, test] : {std::pair{"frames", &SelfTest::frames},
                                     {"line rate", &SelfTest::line_rate},
                                     {"pacing", &SelfTest::pacing},
                                     {"pause frames", &SelfTest::pauses}}) {
      Words found;
      for (SelfTest& self_test : self_tests) found.push_back((self_test.*test)());
      found.erase(std::ranges::unique(found).begin(), found.end());
      pass(name, join(found, "; on the other port, "));
    }
  }

  void examine_simulation() {
    const LoopbackCables cables(bench_, 1, false);
    const std::unique_ptr<Tester> tester = Tester::make(bench_, cables.ports, options_.tester);
    std::deque<SelfTest> ports;
    ports.emplace_back(tester->loop(), tester->port(0), tester->port(0));
    pass("engine", fmt::format("{}, on a simulated loop",
                               engine_names()[static_cast<std::size_t>(bench_.engine)]));
    run_self_tests(ports);
  }

  void examine_card() {
    Calibration calibration;
    try {
      calibration = test_in_loopback(/*count=*/2);
    } catch (const Unreachable&) {
      // The card's design has only one port.
      calibration = test_in_loopback(/*count=*/1);
    }
    std::string found = fmt::format("the MAC takes {} there and back, with a spread of {}",
                                    to_text(calibration.loop), to_text(calibration.spread));
    if (cable_loop_ != CableLoop::none) {
      calibration.cable = measure_cable(calibration.mac());
      found += fmt::format(", and the cable {} one way", to_text(*calibration.cable));
    } else if (const std::optional<Duration> stored_delay = stored_cable_delay(calibration.key)) {
      calibration.cable = stored_delay;
      found += fmt::format("; the cable's {} is kept", to_text(*stored_delay));
    }
    write_calibration(bench_.card.calibration, calibration);
    pass("calibration", fmt::format("{}; stored in {}", found, bench_.card.calibration));
    examine_link();
  }

  std::optional<Duration> stored_cable_delay(const CalibrationKey& key) const {
    try {
      return read_calibration(bench_.card.calibration, key).cable;
    } catch (const Error&) {
      return {};
    }
  }

  /// Tests `count` of the card's ports in transceiver loopback, and measures the MAC's delay.
  Calibration test_in_loopback(std::size_t count) {
    const LoopbackCables cables(bench_, count, false);
    const auto passed = [this](const std::string& name, const std::string& found) {
      pass(name, found);
    };
    CardTester tester(bench_.card, cables.ports, CardTestSetup{.loopback = true, .passed = passed});
    std::deque<SelfTest> ports;
    while (ports.size() < count)
      ports.emplace_back(tester.loop(), tester.port(ports.size()), tester.port(ports.size()));
    pass("loopback", fmt::format("{} itself; the host answers within {}",
                                 count == 1 ? "the port hears" : "each port hears",
                                 to_text(tester.port(0).round_trip())));
    run_self_tests(ports);

    LoopDelay combined = ports.front().delay();
    if (count > 1) {
      const LoopDelay other = ports.back().delay();
      combined = {(combined.mean + other.mean) / 2, std::min(combined.min, other.min),
                  std::max(combined.max, other.max)};
    }
    return {tester.key(), combined.mean, combined.max - combined.min};
  }

  Duration measure_cable(const MacDelay& mac) const {
    const bool joined = cable_loop_ == CableLoop::ports;
    const LoopbackCables cables(bench_, joined ? 2 : 1, joined);
    CardTester tester(bench_.card, cables.ports, CardTestSetup{.delay = mac});
    Port& first = tester.port(0);
    Port& last = tester.port(cables.ports.size() - 1);
    // Any offset between the two ports' clocks cancels in the sum of both directions.
    Duration both_ways = SelfTest(tester.loop(), first, last).delay().mean;
    if (joined) both_ways += SelfTest(tester.loop(), last, first).delay().mean;
    return std::max(both_ways / 2, Duration::zero());
  }

  /// Opens the card and closes it again. Throws RunError if a link does not come up.
  void open_links(const CardSettings& settings) const {
    const LoopbackCables cables(bench_, bench_.has_real_switch() ? 2 : 1, false);
    const CardTester tester(settings, cables.ports, CardTestSetup());
  }

  void examine_link() {
    try {
      open_links(bench_.card);
    } catch (const RunError&) {
      throw_if_interrupted();
      CardSettings retry = bench_.card;
      retry.fec = retry.fec == Fec::rs ? Fec::none : Fec::rs;
      if (!link_comes_up(retry)) throw;
      throw RunError("the link is down, and comes up with the other FEC; set tester.fec to \"{}\"",
                     fec_names()[static_cast<std::size_t>(retry.fec)]);
    }
    pass("link", bench_.has_real_switch() ? "both ports are up"
                                          : fmt::format("port {} is up", bench_.card.port));
  }

  bool link_comes_up(const CardSettings& settings) const {
    try {
      open_links(settings);
      return true;
    } catch (const RunError&) {
      return false;
    }
  }

  std::vector<Seat> real_hosts() const {
    std::vector<Seat> seats = bench_.seats();
    std::erase_if(seats,
                  [this](const Seat& seat) { return bench_.device(seat).real_host() == nullptr; });
    return seats;
  }

  std::string label_of(const Seat& seat) const {
    const std::string& name = bench_.device(seat).name;
    return name_of(seat.role) + (name.empty() ? "" : " " + name);
  }

  void examine_hosts() {
    TestbedOptions options = options_;
    options.sends_traffic = false;
    BenchTestbed testbed(bench_, options);
    for (const Seat& seat : real_hosts()) {
      const auto& host = std::get<HostSettings>(bench_.device(seat).kind);
      const Mac mac = testbed.cable({Cabling::alone(seat.role).play, {seat}})->host(0).mac();
      const std::optional<std::string> refusal = testbed.missing_max_rate();
      const IpAddress next_hop = host.gateway.value_or(host.address);
      pass(label_of(seat),
           fmt::format("{} answers {}, from {:012x}{}", to_text(next_hop),
                       next_hop.version() == IpVersion::v4 ? "ARP" : "neighbour discovery",
                       number_of(mac), refusal ? ". No traffic can be sent yet. " + *refusal : ""));
    }
  }

  const Bench& bench_;
  const TestbedOptions& options_;
  CableLoop cable_loop_;
  Checkup checkup_;
};

}  // namespace

Checkup examine(const Bench& bench, const TestbedOptions& options, CableLoop loop) {
  return Doctor(bench, options, loop).examine();
}

}  // namespace rocelab
