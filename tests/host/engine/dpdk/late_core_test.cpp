// Probes through a NIC and a core that are as imperfect as real ones, and worse.

#include "host/mechanisms/truth.hpp"

namespace rocelab::test {
namespace {

struct Flaws {
  const char* name;
  Pacing pacing;
  bool stamps;
  Duration time_slice;
  Duration absence;
  /// Some time must still be measured.
  bool usable;
};

class LateCore : public testing::TestWithParam<std::tuple<Role, Flaws>> {};

INSTANTIATE_TEST_SUITE_P(
    Probing, LateCore,
    testing::Combine(testing::ValuesIn(all_roles),
                     testing::Values(Flaws{"quiet", Pacing::scheduled, true, {}, {}, true},
                                     Flaws{"unstamped", Pacing::tsc, false, {}, {}, true},
                                     Flaws{"interrupted", Pacing::tsc, false, 230us, 60us, false},
                                     Flaws{"shared", Pacing::scheduled, true, 3ms, 1ms, false})),
    [](const auto& tested) {
      return name_of(std::get<Role>(tested.param)) + "_" + std::get<Flaws>(tested.param).name;
    });

TEST_P(LateCore, GivesRightValuesOrNone) {
  const auto [role, flaws] = GetParam();
  const NicFacts facts{.name = "eth0",
                       .kind = NicFacts::Kind::physical,
                       .has_rx_timestamps = flaws.stamps,
                       .has_tx_scheduling = flaws.pacing == Pacing::scheduled};
  const sim::NicModel nic{.facts = facts,
                          .timing = Timing::of(facts, flaws.pacing, true),
                          .poll_period = 300ns,
                          .time_slice = flaws.time_slice,
                          .absence = flaws.absence,
                          .blank_payloads = true};
  std::size_t values = 0;
  for (std::uint64_t seed = 0; seed < seeds(role == Role::network_switch ? 8 : 3); ++seed) {
    Random random(seed);
    const Personality truth = seed == 0 ? Personality() : drawn_personality(role, random);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, describe(role, truth)));
    BenchTestbed testbed(bench_of(role, truth, Engine::dpdk),
                         {.tester = {.seed = seed, .nic = nic}});
    for (const auto& [trait, found] : probe(testbed, traits_of(testbed))) {
      if (!found.value) {
        EXPECT_NE(found.absence, Absence::wedged) << describe(trait, found);
        EXPECT_NE(found.absence, Absence::unknown_behaviour) << describe(trait, found);
        continue;
      }
      ++values;
      if (is_past_full_buffer(trait, found, truth) || is_ambiguous_rule(trait, found, truth))
        continue;
      const Range near_truth = tolerance_of(trait, false).widen({truth[trait], truth[trait]});
      EXPECT_TRUE(near_truth.holds(*found.value) ||
                  (found.blurred && found.interval.holds(truth[trait])))
          << describe(trait, found);
    }
  }
  EXPECT_TRUE(values > 0 || !flaws.usable);
}

TEST(CoarseClock, GivesIntervalsThatHoldTheTruthAndShrinkWithRepetition) {
  const Personality truth;
  std::size_t intervals = 0;
  for (const Role role : {Role::sender, Role::receiver}) {
    Bench bench = bench_of(role, truth, Engine::dpdk);
    bench.dpdk.resolution = 2us;
    BenchTestbed testbed(bench, {});
    for (const auto& [trait, found] : probe(testbed, traits_of(testbed))) {
      EXPECT_TRUE(found.value ? tolerance_of(trait, false).widen(found.interval).holds(truth[trait])
                              : found.absence == Absence::unreachable)
          << describe(trait, found);
      intervals += found.value ? 1 : 0;
      // One sample is good only to twice the resolution.
      if (name_of(trait) == "receiver.nak_delay") {
        EXPECT_LT(found.interval.high, Value(truth.at<Duration>(trait) + 3us));
      }
    }
  }
  EXPECT_GE(intervals, 35U);
}

}  // namespace
}  // namespace rocelab::test
