#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "truth.hpp"

namespace rocelab::test {
namespace {

/// Presents a simulated sender as a real host, so that the probes take the same steps as with
/// perftest. It also counts the workloads, each of which would be a launch.
class RealHostRig final : public Rig, private Host {
 public:
  RealHostRig(std::unique_ptr<Rig> rig, bool precise_timestamps)
      : rig_(std::move(rig)), capabilities_(rig_->capabilities()) {
    capabilities_.software_driven = true;
    capabilities_.precise_timestamps = precise_timestamps;
  }

  Loop& loop() override { return rig_->loop(); }
  Port& port(std::size_t index) override { return rig_->port(index); }
  IpAddress address(std::size_t index, IpVersion version) const override {
    return rig_->address(index, version);
  }
  Host& host(std::size_t /*seat*/) override { return *this; }
  Line line(std::size_t seat) override { return rig_->line(seat); }
  std::optional<FabricCounts> fabric() const override { return rig_->fabric(); }
  const Capabilities& capabilities() const override { return capabilities_; }
  Duration round_trip() override { return rig_->round_trip(); }
  Duration cable_delay() const override { return rig_->cable_delay(); }
  void forget_lag() override { rig_->forget_lag(); }
  std::optional<std::string> invalidity() override { return rig_->invalidity(); }

  int launches() const { return launches_; }

 private:
  Lag own_lag() const override { return rig_->lag(); }
  Mac mac() override { return rig_->host(0).mac(); }
  std::unique_ptr<Job> start(const Workload& workload) override {
    ++launches_;
    return rig_->host(0).start(workload);
  }
  Subscription watch(std::function<void(const Record&)> listener) override {
    return rig_->host(0).watch(std::move(listener));
  }
  Duration rping(const Workload& workload) override { return rig_->host(0).rping(workload); }

  std::unique_ptr<Rig> rig_;
  Capabilities capabilities_;
  int launches_ = 0;
};

/// The parameter says whether the tester's timestamps are precise.
class RetransmissionsOfARealHost : public testing::TestWithParam<bool> {
 protected:
  /// Runs the experiment of `trait` on a sender with these bench keys.
  static Measurement expect_found(const std::string& keys, Trait trait, const std::string& truth,
                                  int max_launches) {
    SCOPED_TRACE(keys);
    BenchTestbed testbed(
        read_bench(Setting::parse("[tester]\nengine = 'model'\n[sender]\n" + keys, "b.toml"), ""),
        {});
    RealHostRig rig(testbed.cable(Cabling::alone(Role::sender)), GetParam());
    Measurement found = experiments_for({trait}).front().perform(rig).at(trait);
    const Value expected = parse_value(trait, truth);
    const Range allowed = rig.tolerance(trait).widen({expected, expected});
    EXPECT_TRUE(found.value && allowed.holds(*found.value) && found.interval.holds(expected))
        << describe(trait, found);
    EXPECT_LE(rig.launches(), max_launches) << name_of(trait);
    return found;
  }
};

INSTANTIATE_TEST_SUITE_P(Of, RetransmissionsOfARealHost, testing::Bool());

TEST_P(RetransmissionsOfARealHost, ShowItsRecoveryInOneLaunch) {
  for (const std::string recovery : {"go-back-n", "go-back-0", "selective-repeat"})
    expect_found("recovery = '" + recovery + "'", trait::sender_recovery, recovery, 1);
  expect_found("nak_reaction = '700us'", trait::sender_nak_reaction, "700us", 1);
  expect_found("read_gap_reaction = '83ms'", trait::sender_read_gap_reaction, "83ms", 2);
}

TEST_P(RetransmissionsOfARealHost, ShowItsTimeoutsInAFewLaunches) {
  const std::string growing = "ack_timeout = '5ms'\ntimeout_backoff = 1.5\nretry_count = 11";
  expect_found(growing, trait::sender_timeout_backoff, "1.5", 5);
  expect_found(growing, trait::sender_retry_count, "11", 5);
  expect_found(growing, trait::sender_timeout_rule, "fixed", 2);
  expect_found("ack_timeout = '100ms'", trait::sender_give_up_time, "800ms", 5);
}

TEST_P(RetransmissionsOfARealHost, MayBeEndless) {
  const std::string endless = "ack_timeout = '70ms'\nretry_count = 'unlimited'";
  expect_found(endless, trait::sender_retry_count, "unlimited", 5);
  expect_found(endless, trait::sender_give_up_time, "never", 2);
  const Measurement timeout = expect_found(endless, trait::sender_ack_timeout, "70ms", 5);
  ASSERT_EQ(timeout.responses.size(), 1U);
  EXPECT_EQ(timeout.responses.front().points.size(), 16U);
  for (const ResponseCurve::Point& point : timeout.responses.front().points) {
    EXPECT_TRUE(69e6 < point.low && point.low <= 70e6) << point.x;
    EXPECT_TRUE(70e6 <= point.high && point.high < 81e6) << point.x;
  }
}

TEST(Retransmissions, OfTheReferenceSenderTakeUnderTenSecondsToProbe) {
  using namespace trait;
  BenchTestbed testbed(bench_of(Role::sender, {}, Engine::model), {});
  Duration wire_time{};
  expect_recovered(probe(testbed,
                         {sender_recovery, sender_nak_reaction, sender_read_gap_reaction,
                          sender_ack_timeout, sender_timeout_backoff, sender_retry_count,
                          sender_timeout_rule, sender_min_timeout, sender_give_up_time},
                         {.took = [&](Duration time) { wire_time += time; }}),
                   {});
  RecordProperty("wire_time", to_text(wire_time));
  EXPECT_LT(wire_time, 10s);
}

}  // namespace
}  // namespace rocelab::test
