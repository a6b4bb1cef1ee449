#include "support/runs.hpp"

namespace rocelab::test {
namespace {

/// A simulated Rig that can be told to distrust its records, and whose host also answers rping.
class InvalidRig final : public Rig, public Host {
 public:
  InvalidRig(std::unique_ptr<Rig> inner, std::optional<std::string> reason)
      : inner_(std::move(inner)), reason_(std::move(reason)) {}

  std::optional<std::string> invalidity() override { return reason_; }
  Host& host(std::size_t /*seat*/) override { return *this; }
  Duration rping(const Workload& /*workload*/) override { return 1ms; }

  Loop& loop() override { return inner_->loop(); }
  Port& port(std::size_t index) override { return inner_->port(index); }
  IpAddress address(std::size_t index, IpVersion version) const override {
    return inner_->address(index, version);
  }
  Line line(std::size_t seat) override { return inner_->line(seat); }
  std::optional<FabricCounts> fabric() const override { return inner_->fabric(); }
  const Capabilities& capabilities() const override { return inner_->capabilities(); }
  Duration round_trip() override { return inner_->round_trip(); }
  Duration cable_delay() const override { return inner_->cable_delay(); }
  void forget_lag() override { inner_->forget_lag(); }
  Mac mac() override { return inner_->host(0).mac(); }
  std::unique_ptr<Job> start(const Workload& workload) override {
    return inner_->host(0).start(workload);
  }
  Subscription watch(std::function<void(const Record&)> listener) override {
    return inner_->host(0).watch(std::move(listener));
  }

 private:
  Lag own_lag() const override { return inner_->lag(); }

  std::unique_ptr<Rig> inner_;
  std::optional<std::string> reason_;
};

TEST(Runs, OfAnyKindAreInvalidAndUnjudgedIfRecordsWereLost) {
  for (const bool rping : {false, true}) {
    Scenario scenario = scenario_of(
        "play = 'sender'\nflow = [{messages = 2}]\nassert = [{metric = 'messages', min = 3}]");
    BenchTestbed testbed({.engine = Engine::model}, {});
    const Plan plan = make_plan(scenario, testbed);
    scenario.flows.front().rping = rping;
    const auto run = [&](const std::optional<std::string>& reason) {
      InvalidRig rig(testbed.cable(plan.cabling), reason);
      return run_plan(scenario, plan, rig, 1);
    };
    EXPECT_EQ(run({}).outcome, Outcome::failed) << rping;
    const RunResult invalid_run = run("records were lost");
    EXPECT_EQ(invalid_run.outcome, Outcome::invalid) << rping;
    EXPECT_EQ(invalid_run.problems, Words{"records were lost"});
    EXPECT_TRUE(invalid_run.assertions.empty());
  }
}

}  // namespace
}  // namespace rocelab::test
