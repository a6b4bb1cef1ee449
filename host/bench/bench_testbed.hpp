#pragma once

#include <set>

#include "bench/tester.hpp"
#include "testbed/real/sysfs.hpp"

namespace rocelab {

/// The state of the search for a switch between the tester and a bench's real hosts. All the
/// testbeds of one command share it, so that each host is checked only once.
struct SwitchDetection {
  /// The hosts whose paths have been checked.
  std::set<IpAddress> checked;
  /// The first evidence of a switch, as a clause for messages.
  std::optional<std::string> evidence;
};

struct TestbedOptions {
  /// `tester.seed` also seeds the simulated devices.
  TesterOptions tester;
  /// Receives every frame that passes the tester's end of its first cable.
  sim::Tap::Sink tap;

  /// Tells the user of a command to run by hand.
  Announce announce;
  /// Called as each Rig is destroyed, with the timing accuracy of an engine that polls on a CPU.
  std::function<void(const TimingQuality&)> on_timing;
  /// False for a dry run and for the doctor, which send no RoCE traffic and so need no `max_rate`.
  bool sends_traffic = true;
  std::shared_ptr<SwitchDetection> detection = std::make_shared<SwitchDetection>();
};

/// The Testbed that a bench describes. A role that the bench leaves out is filled by a simulated
/// reference device, unless the bench has a real device.
class BenchTestbed final : public Testbed {
 public:
  /// The message that says why an in-place bench cannot measure a switch.
  static constexpr const char* no_switch_in_place =
      "in place the tester has one port, and a switch is measured between two";

  BenchTestbed(Bench bench, TestbedOptions options)
      : bench_(std::move(bench)), options_(std::move(options)) {}

  const Bench& bench() const { return bench_; }
  const TestbedOptions& options() const { return options_; }

  /// Whether a shared switch lies between the tester and the hosts, as stated or as detected.
  bool in_place() const { return !bench_.limits.direct_cable || options_.detection->evidence; }
  /// Returns an error message if the bench's real hosts are in place and it has no `max_rate`.
  std::optional<std::string> missing_max_rate() const;
  /// Treats the bench as in place from now on. Throws InputError if it then lacks a `max_rate`.
  void on_switch_detected(const std::string& evidence) const;

  /// Whether a simulated switch lies between the tester and the devices.
  bool has_switch_on_path(const Cabling& cabling) const;
  /// Whether the devices lie outside the simulation. A cabling never mixes the two kinds.
  bool has_real_devices(const Cabling& cabling) const {
    return bench_.device(cabling.seats.front()).real();
  }

  bool has(Role role) const override { return bench_.devices.contains(role); }
  Words names(Role role) const override;
  Network network(const Cabling& cabling) const override;
  Rate rate_of(const Seat& seat) const override {
    return bench_.device(seat).rate.value_or(bench_.rate);
  }
  std::uint64_t seed() const override { return options_.tester.seed; }

  void check(const Cabling& cabling) const override;
  Words commands(const Seat& seat, const Workload& workload, std::size_t first_qp,
                 bool rping) const override;
  Rerouting rerouting(const Cabling& cabling) const override;
  HostFacts facts(const Seat& seat) override;
  std::unique_ptr<Rig> cable(const Cabling& cabling) override;

 private:
  /// The `check_` functions throw if the bench or its engine cannot be cabled this way.
  void check_real(const Cabling& cabling) const;
  void check_link_rates(const Cabling& cabling) const;
  void detect_switch(const Cabling& cabling);
  void check_dpdk(const Cabling& cabling) const;
  void check_engine(const Cabling& cabling) const;
  /// Returns null unless the seat holds a real host.
  Sysfs* sysfs_of(const Seat& seat);

  Bench bench_;
  TestbedOptions options_;
  /// One reader for each real host, keyed by its role and its index in that role.
  std::map<std::pair<Role, std::size_t>, Sysfs> sysfs_;
};

}  // namespace rocelab
