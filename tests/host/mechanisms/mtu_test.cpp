#include "mechanisms/forwarding/traits.hpp"
#include "probing/experiment.hpp"
#include "truth.hpp"

namespace rocelab::test {
namespace {

Measurement measure_mtu_of(const Value& mtu, Engine engine = Engine::model) {
  Personality truth;
  truth.set(trait::switch_mtu, mtu);
  BenchTestbed testbed(bench_of(Role::network_switch, truth, engine), {});
  return probe(testbed, {trait::switch_mtu}).at(trait::switch_mtu);
}

TEST(SwitchMtu, IsTheLargestPacketForwardedToWithinAPad) {
  for (const std::uint64_t mtu : {1280, 1500, 1501, 1503, 2200, 4096, 4155, 4156}) {
    const Measurement found = measure_mtu_of(Bytes{mtu});
    EXPECT_EQ(found.value, Value(Bytes{mtu / 4 * 4})) << mtu;
    EXPECT_TRUE(found.interval.holds(Bytes{mtu})) << describe(trait::switch_mtu, found);
  }
}

TEST(SwitchMtu, IsUnlimitedIfEveryRocePacketPasses) {
  EXPECT_EQ(measure_mtu_of(Beyond{}).value, Value(Beyond{}));
}

TEST(SwitchMtu, IsTheSameOnTheRtl) {
  EXPECT_EQ(measure_mtu_of(Bytes{1500}, Engine::rtl).value, Value(Bytes{1500}));
}

/// A switch with an MTU of 2,200 bytes, on a rig whose limits and losses a test can set.
class SwitchMtuOnOneRig : public testing::Test {
 protected:
  Measurement measure() {
    return experiments_for({trait::switch_mtu}).front().perform(*rig_).at(trait::switch_mtu);
  }
  Capabilities& capabilities() { return const_cast<Capabilities&>(rig_->capabilities()); }

  /// Corrupts the tester's next `count` frames, once it has sent six that are too large. Those are
  /// three tries at the largest size and three at half way, so the next size is one that fits.
  void corrupt_frames_that_fit(std::uint32_t count) {
    records_ = rig_->port(0).listen([this, count, too_large = 0](const Record& record) mutable {
      if (!record.sent() || record.length <= 2214 || ++too_large != 6) return;
      for (std::uint32_t nth = 1; nth <= count; ++nth)
        rig_->port(0).add_rule({.nth = nth, .action = Action::corrupt});
    });
  }

 private:
  static Bench bench() {
    Personality truth;
    truth.set(trait::switch_mtu, Bytes{2200});
    return bench_of(Role::network_switch, truth, Engine::model);
  }

  Bench bench_ = bench();
  BenchTestbed testbed_{bench_, {}};
  std::unique_ptr<Rig> rig_ = testbed_.cable(Cabling::alone(Role::network_switch));
  Subscription records_;
};

TEST_F(SwitchMtuOnOneRig, DoesNotCountTheVlanTag) {
  capabilities().vlan = 100;
  const Measurement found = measure();
  EXPECT_EQ(found.value, Value(Bytes{2200}));
  EXPECT_EQ(found.evidence.at(0).packet, "WRITE");
}

TEST_F(SwitchMtuOnOneRig, IsNotLoweredByTwoBitErrorsInARow) {
  corrupt_frames_that_fit(2);
  EXPECT_EQ(measure().value, Value(Bytes{2200}));
}

TEST_F(SwitchMtuOnOneRig, HasNoValueIfTheSwitchStopsForwarding) {
  corrupt_frames_that_fit(Port::max_rules);
  EXPECT_THAT(error_of<Unmeasurable>([&] { measure(); }),
              testing::HasSubstr("a size that it had forwarded"));
}

}  // namespace
}  // namespace rocelab::test
