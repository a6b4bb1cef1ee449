#pragma once

#include <set>

#include "bench/bench.hpp"
#include "bench/tester.hpp"
#include "connect/sysfs.hpp"
#include "connect/testbed.hpp"
#include "sim/tap.hpp"

namespace rocelab {

/// What frames have shown of the way to a bench's real hosts. All the testbeds of a command share
/// it.
struct WayToHosts {
  /// The hosts whose cables have been listened to.
  std::set<IpAddress> checked;
  /// The first sign of a switch on the way, as a clause.
  std::optional<std::string> switch_sign;
};

struct TestbedOptions {
  /// Its seed is that of everything random.
  TesterOptions tester;
  /// Given every frame that passes the tester's end of its first cable.
  sim::Tap::Sink tap;

  /// Tells the user of a command to run by hand.
  Announce announce;
  /// Told, as each Rig goes, how well its engine kept time, if that can vary.
  std::function<void(const Exactness&)> timed;
  /// False for a dry run and for the doctor, which send no RoCE traffic and so need no `max_rate`.
  bool sends_traffic = true;
  std::shared_ptr<WayToHosts> way = std::make_shared<WayToHosts>();
};

/// The Testbed that a bench describes. Cabling a role that the bench leaves out gives a reference
/// device, unless the bench has a real host.
class BenchTestbed final : public Testbed {
 public:
  static constexpr const char* no_switch_in_place =
      "in place the tester has one port, and a switch is measured between two";

  BenchTestbed(Bench bench, TestbedOptions options)
      : bench_(std::move(bench)), options_(std::move(options)) {}

  const Bench& bench() const { return bench_; }
  const TestbedOptions& options() const { return options_; }

  /// As the bench says, or as frames have shown since.
  bool in_place() const { return bench_.limits.in_place || options_.way->switch_sign; }
  /// The error, if the bench's real hosts are in place and it states no `max_rate`.
  std::optional<std::string> missing_max_rate() const;
  /// Takes the bench to be in place from now on. Throws InputError if that needs a `max_rate`.
  void found_switch(const std::string& sign) const;

  /// Whether a simulated switch lies between the tester and the devices.
  bool has_switch_on_way(const Cabling& cabling) const;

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
  void check_real(const Cabling& cabling) const;
  void check_link_rates(const Cabling& cabling) const;
  void listen_for_switch(const Cabling& cabling);
  void check_dpdk(const Cabling& cabling) const;
  void check_engine(const Cabling& cabling) const;
  /// Null unless the seat is a real host's.
  Sysfs* sysfs_of(const Seat& seat);

  Bench bench_;
  TestbedOptions options_;
  std::map<std::pair<Role, std::size_t>, Sysfs> sysfs_;
};

}  // namespace rocelab
