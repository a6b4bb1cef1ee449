#pragma once

#include "bench/bench.hpp"
#include "bench/tester.hpp"
#include "connect/sysfs.hpp"
#include "connect/testbed.hpp"
#include "sim/tap.hpp"

namespace rocelab {

struct TestbedOptions {
  /// Its seed is that of everything random.
  TesterOptions tester;
  /// Given every frame that passes the tester's end of its first cable.
  sim::Tap::Sink tap;

  /// Tells the user of a command to run by hand.
  Announce announce;
  /// Told, as each Rig goes, how well its engine kept time, if that can vary.
  std::function<void(const Exactness&)> timed;
};

/// The Testbed that a bench describes. Cabling a role that the bench leaves out gives a reference
/// device, unless the bench has a real host.
class BenchTestbed final : public Testbed {
 public:
  BenchTestbed(Bench bench, TestbedOptions options)
      : bench_(std::move(bench)), options_(std::move(options)) {}

  const Bench& bench() const { return bench_; }
  const TestbedOptions& options() const { return options_; }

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
  void check_dpdk(const Cabling& cabling) const;
  void check_engine(const Cabling& cabling) const;
  /// Null unless the seat is a real host's.
  Sysfs* sysfs_of(const Seat& seat);

  Bench bench_;
  TestbedOptions options_;
  std::map<std::pair<Role, std::size_t>, Sysfs> sysfs_;
};

}  // namespace rocelab
