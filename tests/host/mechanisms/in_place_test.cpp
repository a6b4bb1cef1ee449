#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/forwarding/traits.hpp"
#include "probing/validity.hpp"
#include "truth.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

class InPlace : public testing::TestWithParam<Role> {};
INSTANTIATE_TEST_SUITE_P(A, InPlace, testing::Values(Role::sender, Role::receiver),
                         [](const auto& tested) { return name_of(tested.param); });

TEST_P(InPlace, GivesOnlyIntervalsThatHoldTheTruthAndReasons) {
  const Role role = GetParam();
  for (std::uint64_t seed = 1; seed <= slow_seeds(8); ++seed) {
    Random random(seed);
    const Personality truth = seed == 1 ? Personality() : drawn_personality(role, random);
    Bench bench =
        bench_of(role, truth, seed % 8 == 1 ? Engine::rtl : Engine::model, seed % 2 * 50ns);
    bench.limits.direct_cable = false;
    bench.delay = Duration(random.between(0, 500'000));
    bench.devices[role].front().rate = gbps(std::array{200, 400, 800}[random.next() % 3]);
    const double load = std::array{0.3, 0.6, 0.9}[random.next() % 3];
    const Personality hub =
        seed % 2 == 0 ? drawn_personality(Role::network_switch, random) : Personality();
    bench.devices[Role::network_switch] = {{sim::DeviceModel{.personality = hub, .load = load}}};
    SCOPED_TRACE(fmt::format("seed {}, load {}: {}; {}", seed, load, describe(role, truth),
                             describe(Role::network_switch, hub)));

    std::size_t values = 0;
    for (const auto& [trait, found] : probe_role(bench, role, seed)) {
      values += found.value ? 1 : 0;
      EXPECT_TRUE(found.value
                      ? found.interval.holds(truth[trait])
                      : found.absence == Absence::hidden || found.absence == Absence::unreachable)
          << describe(trait, found);
    }
    EXPECT_GE(values, 4U);
  }
}

TEST(InPlaceSwitch, CannotBeReached) {
  const Bench bench =
      read_bench(Setting::parse("[tester]\nin_place = true\n[switch]", "b.toml"), "");
  for (const auto& [trait, found] : probe_role(bench, Role::network_switch)) {
    EXPECT_TRUE(found.is_absent(Absence::unreachable));
    EXPECT_THAT(found.reason, HasSubstr("one port"));
  }
}

TEST(Validity, OtherTrafficTakesTheValueAway) {
  BenchTestbed testbed(
      read_bench(Setting::parse("[tester]\nengine = 'model'\n[switch]\nload = 0.5", "b.toml"), ""),
      {});
  const Measurement latency = probe(testbed, {trait::switch_latency}).at(trait::switch_latency);
  EXPECT_TRUE(latency.is_absent(Absence::invalid));
  EXPECT_THAT(latency.reason, HasSubstr("interfering traffic"));
}

TEST(Validity, ACoarseClockWidensTheIntervalOfAShortTime) {
  const auto with_stamps_of_1us = [](Duration time) {
    return allow_for_timing(trait::receiver_ack_delay, Measurement::exactly(time),
                            {.resolution = 1us});
  };
  const Measurement brief = with_stamps_of_1us(5us);
  EXPECT_EQ(brief.interval.low, Value(Duration(4us)));
  EXPECT_EQ(brief.interval.high, Value(Duration(6us)));
  EXPECT_TRUE(brief.blurred);
  EXPECT_FALSE(with_stamps_of_1us(500us).blurred);
}

TEST(Validity, ALateTesterGivesNoNumber) {
  const auto lagging_by = [](Duration lag) {
    return allow_for_timing(trait::receiver_ack_delay,
                            {.value = lag / 2, .interval = {Duration(), lag}},
                            {.through_os = true});
  };
  EXPECT_TRUE(lagging_by(3ms).value);
  EXPECT_TRUE(lagging_by(1s).is_absent(Absence::invalid));
}

}  // namespace
}  // namespace rocelab::test
