#include "probes/probe.hpp"

#include <cmath>

#include "bench/bench_testbed.hpp"
#include "diagnosis/verdict.hpp"
#include "support/checks.hpp"

namespace rocelab {
namespace {

using testing::ElementsAre;

Bench bench_of(const Personality& personality, Engine engine, Duration jitter = {}) {
  Bench bench{.engine = engine};
  for (const Role role : all_roles) bench.devices[role] = {{sim::DeviceModel{personality, jitter}}};
  return bench;
}

Fingerprint probe_all(const Bench& bench, std::uint64_t seed = 1) {
  BenchTestbed testbed(bench, {.tester = {.seed = seed}});
  return probe(testbed, all_traits(testbed));
}

/// Times are spread evenly over their orders of magnitude.
Value draw(const Declaration& declared, Random& random) {
  if (declared.range_includes_beyond && random.between(0, 7) == 0) return Beyond{};
  if (!declared.choices.empty()) return Choice{random.next() % declared.choices.size()};
  if (const auto* most = std::get_if<Count>(&declared.range.high)) {
    return Count{random.between(0, most->number)};
  }
  const Duration low = std::get<Duration>(declared.range.low);
  const auto ratio = static_cast<double>(std::get<Duration>(declared.range.high) / low);
  const double share = static_cast<double>(random.between(0, 10'000)) / 10'000;
  return std::chrono::duration_cast<Duration>(low * std::pow(ratio, share));
}

void expect_recovered(const Fingerprint& fingerprint, const Personality& truth, bool jittered) {
  ASSERT_EQ(std::ssize(fingerprint), std::ssize(declarations()));
  for (const auto& [trait, found] : fingerprint) {
    SCOPED_TRACE(name_of(trait) + " = " + to_text(trait, truth[trait]) + ": " + found.reason);
    if (found.lacks_for(Absence::hidden)) {
      EXPECT_TRUE(hiding_of(trait, [&](Trait hider) { return truth[hider]; }));
    } else if (const std::optional<Duration> time = truth.get<Duration>(trait)) {
      const Duration allowed = *time / 50 + 50ns;
      EXPECT_TRUE(near(std::get<Duration>(must(found.value)), *time, allowed));
      EXPECT_TRUE(found.interval.holds(*time))
          << to_text(trait, found.interval.low) << " to " << to_text(trait, found.interval.high);
      if (jittered) continue;
      EXPECT_TRUE(near(std::get<Duration>(found.interval.low), *time, allowed));
      EXPECT_TRUE(near(std::get<Duration>(found.interval.high), *time, allowed));
    } else {
      EXPECT_EQ(found.value, truth[trait]);
    }
  }
}

class Probes : public testing::TestWithParam<Engine> {
 protected:
  static std::uint64_t benches() { return seeds(GetParam() == Engine::rtl ? 3 : 40); }
};
INSTANTIATE_TEST_SUITE_P(On, Probes, testing::Values(Engine::model, Engine::rtl),
                         [](const auto& tested) {
                           return engine_names()[static_cast<std::size_t>(tested.param)];
                         });

TEST_P(Probes, RecoverTheEndsOfEveryRange) {
  for (const bool high : {false, true}) {
    Personality personality;
    for (const Declaration& declared : declarations()) {
      personality.set(declared.trait, high ? declared.range.high : declared.range.low);
    }
    if (!high) personality.set(Trait::sender_retry_count, Count{1});
    expect_recovered(probe_all(bench_of(personality, GetParam())), personality, false);
  }
}

TEST_P(Probes, RecoverRandomTraitsOnAnyLink) {
  for (std::uint64_t seed = 1; seed <= benches(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Personality personality;
    for (const Declaration& declared : declarations()) {
      personality.set(declared.trait, draw(declared, random));
    }
    Bench bench = bench_of(personality, GetParam());
    bench.rate = gbps(std::array{100, 100, 50, 25}[random.next() % 4]);
    bench.delay = Duration(random.between(0, 1) * random.between(0, 5'000'000));
    expect_recovered(probe_all(bench, seed), personality, false);
  }
}

TEST_P(Probes, FindAHealthyBenchHealthyDespiteJitter) {
  for (std::uint64_t seed = 1; seed <= benches() / 2; ++seed) {
    SCOPED_TRACE(seed);
    const Fingerprint fingerprint = probe_all(bench_of({}, GetParam(), 100ns), seed);
    expect_recovered(fingerprint, {}, true);
    EXPECT_EQ(diagnose(fingerprint, must(built_in_profile("reference"))).verdict, Verdict::healthy);
  }
}

TEST_P(Probes, BlameTheOneTraitThatWasChanged) {
  using enum Trait;
  const std::map<Trait, Value> faults{
      {sender_recovery, Choice{1}},          {sender_nak_reaction, Duration(3500ns)},
      {sender_ack_timeout, Duration(1ms)},   {sender_retry_count, Count{0}},
      {switch_latency, Duration(700ns)},     {receiver_ack_delay, Duration(1ms)},
      {receiver_nak_delay, Duration(500ns)}, {receiver_cnp_delay, Beyond{}},
      {receiver_cnp_interval, Duration(1us)}};
  for (const auto& [trait, value] : faults) {
    Personality personality;
    personality.set(trait, value);
    Bench bench = bench_of(personality, GetParam());
    const Role faulty = declaration(trait).role;
    std::erase_if(bench.devices, [&](const auto& entry) { return entry.first != faulty; });
    const Diagnosis diagnosis = diagnose(probe_all(bench), must(built_in_profile("reference")));
    EXPECT_THAT(diagnosis.traits_that_are(Standing::deviates), ElementsAre(trait));
    EXPECT_THAT(diagnosis.traits_that_are(Standing::undecided), ElementsAre());
  }
}

}  // namespace
}  // namespace rocelab
