#pragma once

#include "bench/bench_testbed.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/probe.hpp"
#include "support/checks.hpp"
#include "support/draws.hpp"

// Holds a probe's findings against what the simulated device was told to be.
namespace rocelab::test {

inline Bench bench_of(Role role, const Personality& personality, Engine engine,
                      Duration jitter = {}) {
  Bench bench{.engine = engine};
  bench.devices[role] = {{sim::DeviceModel{personality, jitter}}};
  return bench;
}

inline Fingerprint probe_role(const Bench& bench, Role role, std::uint64_t seed = 1) {
  BenchTestbed testbed(bench, {.tester = {.seed = seed}});
  TraitList traits = traits_of(testbed);
  std::erase_if(traits, [&](Trait trait) { return declaration(trait).role != role; });
  return probe(testbed, traits);
}

inline std::string describe(Role role, const Personality& truth) {
  Words lines;
  for (const Declaration& declared : all_traits()) {
    if (declared.role == role && truth.is_set(declared))
      lines.push_back(fmt::format("{}={}", declared.key, to_text(declared, truth[declared])));
  }
  return join(lines, " ");
}

inline std::string describe(Trait trait, const Measurement& found) {
  if (!found.value) return name_of(trait) + " has no value: " + found.reason;
  return fmt::format("{} is {}, {} to {}", name_of(trait), to_text(trait, *found.value),
                     to_text(trait, found.interval.low), to_text(trait, found.interval.high));
}

/// The least that a simulated switch holds for one port, in bytes.
inline double buffer_of(const Personality& truth) {
  const auto size = [&](Trait trait) {
    return magnitude(truth[trait]).value_or(magnitude(declaration(trait).reference).value_or(0));
  };
  return size(trait::switch_pfc_xoff) + size(trait::switch_pfc_headroom);
}

/// A switch that never marks cannot be told from one that marks in a deeper queue than one port can
/// build. Its `ecn_kmin` must then be a bound at the full buffer, and the rest of marking unknown.
inline bool is_past_full_buffer(Trait trait, const Measurement& found, const Personality& truth) {
  if (truth[trait::switch_ecn_kmin] != Value(Beyond{}) || !name_of(trait).starts_with("switch.ecn"))
    return false;
  if (trait != trait::switch_ecn_kmin) return found.is_absent(Absence::unreachable);
  return found.is_bound() &&
         std::abs(magnitude(found.interval.low).value_or(0) - buffer_of(truth)) <=
             tolerance_of(trait, false).at(buffer_of(truth));
}

/// Packets cannot tell timeouts that grow whatever the code from adaptive ones with a set total
/// time. The interval must then hold both rules.
inline bool is_ambiguous_rule(Trait trait, const Measurement& found, const Personality& truth) {
  return trait == trait::sender_timeout_rule &&
         truth[trait] == Value(choice_named(trait, "ignores-code")) &&
         truth[trait::sender_timeout_backoff] > Value(Share{1}) &&
         found.value == Value(choice_named(trait, "adaptive")) &&
         found.interval.holds(truth[trait]);
}

/// Every trait has a value and an interval within its tolerance, or is hidden by a declared rule.
inline void expect_recovered(const Fingerprint& fingerprint, const Personality& truth) {
  for (const auto& [trait, found] : fingerprint) {
    if (is_past_full_buffer(trait, found, truth) || is_ambiguous_rule(trait, found, truth))
      continue;
    if (!found.value) {
      EXPECT_TRUE(found.absence == Absence::hidden &&
                  why_hidden(trait, [&](Trait hider) { return truth[hider]; }))
          << describe(trait, found);
      continue;
    }
    const Range allowed = tolerance_of(trait, false).widen({truth[trait], truth[trait]});
    EXPECT_TRUE(allowed.holds(*found.value) && allowed.holds(found.interval.low) &&
                allowed.holds(found.interval.high))
        << describe(trait, found);
    // Only marking is random where there is no jitter.
    if (!name_of(trait).starts_with("switch.ecn")) {
      EXPECT_TRUE(found.interval.holds(truth[trait])) << describe(trait, found);
    }
  }
}

}  // namespace rocelab::test
