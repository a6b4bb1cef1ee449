#pragma once

#include "bench/bench.hpp"
#include "bench/tester.hpp"
#include "connect/testbed.hpp"
#include "sim/tap.hpp"

namespace rocelab {

struct TestbedOptions {
  /// Its seed is that of everything random.
  TesterOptions tester;
  /// Given every frame that passes the tester's end of its first cable.
  sim::Tap::Sink tap;

  /// Tells the user of a command to run by hand.
  PerftestHost::Announce announce;
};

/// The Testbed that a bench describes. Cabling a role that the bench leaves out gives a reference
/// device, unless the bench has a real host.
class BenchTestbed final : public Testbed {
 public:
  BenchTestbed(Bench bench, TestbedOptions options)
      : bench_(std::move(bench)), options_(std::move(options)) {}

  const Bench& bench() const { return bench_; }
  const TestbedOptions& options() const { return options_; }

  bool has(Role role) const override { return bench_.devices.contains(role); }
  std::unique_ptr<Rig> cable(const Cabling& cabling) override;

 private:
  void check_engine(const Cabling& cabling, const Device& device) const;

  Bench bench_;
  TestbedOptions options_;
};

}  // namespace rocelab
