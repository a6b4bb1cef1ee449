#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "truth.hpp"
#include "workflows/diagnosis/verdict.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;

class Probes : public testing::TestWithParam<std::tuple<Role, Engine>> {
 protected:
  static Role role() { return std::get<Role>(GetParam()); }
  static Engine engine() { return std::get<Engine>(GetParam()); }
};

class ProbesOnModel : public Probes {};

std::string name_of_case(const testing::TestParamInfo<Probes::ParamType>& tested) {
  return name_of(std::get<Role>(tested.param)) + "_" +
         engine_names()[static_cast<std::size_t>(std::get<Engine>(tested.param))];
}

INSTANTIATE_TEST_SUITE_P(Of, Probes,
                         testing::Combine(testing::ValuesIn(all_roles),
                                          testing::Values(Engine::model, Engine::rtl)),
                         name_of_case);
INSTANTIATE_TEST_SUITE_P(Of, ProbesOnModel,
                         testing::Combine(testing::ValuesIn(all_roles),
                                          testing::Values(Engine::model)),
                         name_of_case);

TEST_P(ProbesOnModel, RecoverTheEndsOfEveryRange) {
  for (const bool high : {false, true}) {
    // A sender stays with DCQCN and its timeout code, since other families hide most of its traits.
    Personality truth =
        personality_with(role(), [&](Trait trait, const Range& range) -> std::optional<Value> {
          if (declaration(trait).derived || trait == trait::sender_congestion_limit ||
              trait == trait::sender_timeout_rule || trait == trait::sender_pacing_burst)
            return {};
          return high ? range.high : range.low;
        });
    // Otherwise there would be no timeouts to see.
    if (!high) truth.set(trait::sender_retry_count, Count{2});
    SCOPED_TRACE(describe(role(), truth));
    expect_recovered(probe_role(bench_of(role(), truth, engine()), role()), truth);
  }
}

TEST_P(Probes, RecoverRandomTraits) {
  const std::uint64_t benches = engine() == Engine::rtl  ? seeds(1)
                                : role() == Role::sender ? slow_seeds(20)
                                                         : seeds(8);
  for (std::uint64_t seed = 1; seed <= benches; ++seed) {
    Random random(seed);
    const Personality truth = drawn_personality(role(), random);
    Bench bench = bench_of(role(), truth, engine());
    bench.delay = Duration(random.between(0, 1) * random.between(0, 5'000'000));
    SCOPED_TRACE(
        fmt::format("seed {}, {}: {}", seed, to_text(*bench.delay), describe(role(), truth)));
    expect_recovered(probe_role(bench, role(), seed), truth);
  }
}

/// Intervals are statistical, so they are judged by how often they miss.
TEST_P(ProbesOnModel, HoldTheTruthDespiteJitterOnAnyLink) {
  const std::uint64_t runs = role() == Role::sender ? slow_seeds(20) : seeds(4);
  std::map<Trait, Words> misses;
  for (std::uint64_t seed = 1; seed <= runs; ++seed) {
    Random random(seed + 1000);
    const Personality truth = drawn_personality(role(), random);
    const Duration jitter = std::array{20ns, 100ns, 200ns}[random.next() % 3];
    Bench bench = bench_of(role(), truth, engine(), jitter);
    bench.rate = gbps(std::array{100, 100, 200, 25}[random.next() % 4]);
    const Fingerprint fingerprint = probe_role(bench, role(), seed);
    for (const auto& [trait, found] : fingerprint) {
      const std::string text = fmt::format("seed {}, {}: {}; {}", seed, to_text(bench.rate),
                                           describe(trait, found), describe(role(), truth));
      EXPECT_TRUE(found.value || found.absence == Absence::hidden ||
                  is_past_full_buffer(trait, found, truth))
          << text;
      // A drain as quick as the link is no limit.
      if (trait == trait::receiver_drain_rate && truth[trait] >= Value(bench.rate)) continue;
      if (found.value && !found.interval.holds(truth[trait])) misses[trait].push_back(text);
    }
  }
  for (const auto& [trait, texts] : misses) {
    fmt::print("{}: {} of {} intervals miss\n", name_of(trait), texts.size(), runs);
    EXPECT_LE(texts.size(), runs / 20) << join(texts, "\n");
  }
}

TEST_P(Probes, FindAHealthyDeviceHealthyDespiteJitter) {
  for (std::uint64_t seed = 1; seed <= seeds(engine() == Engine::rtl ? 1 : 2); ++seed) {
    const Fingerprint fingerprint = probe_role(bench_of(role(), {}, engine(), 100ns), role(), seed);
    for (const auto& [trait, standing] :
         diagnose(fingerprint, must(built_in_profile("reference"))).standings)
      EXPECT_EQ(standing, Standing::acceptable)
          << "seed " << seed << ": " << describe(trait, fingerprint.at(trait));
  }
}

TEST_P(ProbesOnModel, BlameTheOneTraitThatWasChanged) {
  for (const Declaration& declared : all_traits()) {
    // A switch's depths move together.
    if (declared.role != role() ||
        (role() == Role::network_switch && std::holds_alternative<Bytes>(declared.reference)))
      continue;
    const Range range = probed_range(declared, {});
    Personality truth;
    truth.set(declared, declared.reference == range.high || role() == Role::network_switch
                            ? range.low
                            : range.high);
    if (truth[declared] == declared.reference) truth.set(declared, range.high);
    // Some values need another trait to change with them.
    if (declared.derived) make_consistent(truth);
    if (truth[declared] == declared.reference) continue;
    const Diagnosis diagnosis = diagnose(probe_role(bench_of(role(), truth, engine()), role()),
                                         must(built_in_profile("reference")));
    EXPECT_THAT(diagnosis.traits_that_are(Standing::deviates), ElementsAre(Trait(declared)))
        << describe(role(), truth);
    EXPECT_THAT(diagnosis.traits_that_are(Standing::undecided), ElementsAre())
        << describe(role(), truth);
  }
}

}  // namespace
}  // namespace rocelab::test
