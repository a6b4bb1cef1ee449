#include "mechanisms/forwarding/traits.hpp"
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

}  // namespace
}  // namespace rocelab::test
