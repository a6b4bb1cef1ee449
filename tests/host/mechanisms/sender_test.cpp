#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "truth.hpp"

namespace rocelab::test {
namespace {

using namespace trait;
using testing::HasSubstr;

Fingerprint probe_sender(const std::string& keys, const TraitList& traits) {
  BenchTestbed testbed(
      read_bench(Setting::parse("[tester]\nengine = 'model'\n[sender]\n" + keys, "b.toml"), ""),
      {});
  return probe(testbed, traits);
}

void expect_holds(const Fingerprint& fingerprint, Trait trait, const Value& truth) {
  const Measurement& found = fingerprint.at(trait);
  EXPECT_TRUE(found.value && found.interval.holds(truth)) << describe(trait, found);
}

TEST(OtherSenders, AnotherCongestionControlGetsItsCurveAndNoDcqcnValues) {
  const Fingerprint found =
      probe_sender("congestion_control = 'aimd'",
                   {sender_first_cut, sender_increase_period, sender_additive_step});
  expect_holds(found, sender_first_cut, Share{0.5});
  for (const Trait trait : TraitList{sender_increase_period, sender_additive_step}) {
    EXPECT_TRUE(found.at(trait).is_absent(Absence::unknown_behaviour));
    EXPECT_THAT(found.at(trait).reason, HasSubstr("not DCQCN"));
  }
  const auto& points = found.at(sender_increase_period).curve.points;
  ASSERT_GT(points.size(), 20U);
  EXPECT_NEAR(std::ranges::min(points, {}, [](const auto& point) { return point[1]; })[1], 50e9,
              1e6);
}

TEST(OtherSenders, ThePapersRulesGiveThePapersValues) {
  const Fingerprint found = probe_sender("congestion_control = 'dcqcn-paper'",
                                         {sender_increase_period, sender_additive_step});
  expect_holds(found, sender_increase_period, Duration(55us));
  expect_holds(found, sender_additive_step, Rate{40'000'000});
}

TEST(OtherSenders, AByteCounterAndFastStepsConfuseNoTrait) {
  for (const char* keys : {"rpg_byte_reset = '2.1MB'", "rpg_threshold = 0", "rpg_threshold = 4",
                           "rate_to_set_on_first_cnp = '40Gbps'"}) {
    SCOPED_TRACE(keys);
    const Fingerprint found =
        probe_sender(keys, {sender_increase_period, sender_additive_step, sender_min_rate});
    expect_holds(found, sender_increase_period, Duration(300us));
    expect_holds(found, sender_additive_step, Rate{5'000'000});
    expect_holds(found, sender_min_rate, Rate{1'000'000});
  }
}

TEST(HiddenTraits, AreExplainedEvenIfAskedForAlone) {
  const Measurement found =
      probe_sender("retry_count = 0", {sender_read_gap_reaction}).at(sender_read_gap_reaction);
  EXPECT_TRUE(found.is_absent(Absence::hidden));
  EXPECT_THAT(found.reason, HasSubstr("sender.retry_count is 0"));
}

TEST(HiddenTraits, AFloorThatStopsTheFirstCutIsNotTakenForIt) {
  const Fingerprint found = probe_sender("rate = '25Gbps'\nfirst_cut = 0.2\nmin_rate = '10Gbps'",
                                         {sender_first_cut, sender_cut_period, sender_min_rate});
  EXPECT_TRUE(found.at(sender_first_cut).is_absent(Absence::hidden));
  expect_holds(found, sender_cut_period, Duration(4us));
  expect_holds(found, sender_min_rate, gbps(10));
}

/// Where the ends of the ranges meet, one trait comes closest to hiding another.
TEST(SenderCorners, OfTheRatesTraitsAreRecovered) {
  const TraitList traits{sender_first_cut, sender_cut_period, sender_increase_period,
                         sender_additive_step, sender_min_rate};
  for (unsigned corner = 0; corner < 32; ++corner) {
    Personality truth;
    for (std::size_t bit = 0; bit < traits.size(); ++bit) {
      const Range range = declaration(traits[bit]).range;
      truth.set(traits[bit], (corner >> bit) % 2 == 0 ? range.low : range.high);
    }
    if (seeds(1) == 1 && corner % 3 != 1) continue;
    SCOPED_TRACE(describe(Role::sender, truth));
    BenchTestbed testbed(bench_of(Role::sender, truth, Engine::model), {});
    expect_recovered(probe(testbed, {traits.begin(), traits.end()}), truth);
  }
}

}  // namespace
}  // namespace rocelab::test
