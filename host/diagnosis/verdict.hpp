#pragma once

#include <vector>

#include "traits/profile.hpp"

namespace rocelab {

enum class Verdict : std::uint8_t { healthy, fault, inconclusive, interaction };

enum class Standing : std::uint8_t {
  /// The profile asks nothing of it, another trait hides it, or the bench cannot reach its limit.
  unjudged,
  acceptable,
  /// Its whole interval lies outside what is acceptable.
  deviates,
  /// It has no value, or an interval too wide to decide.
  undecided,
  /// The device stopped working, which is a fault whatever is expected.
  wedged,
};

/// What is expected, with the tolerance of a nominal value.
Range acceptable_range(Trait trait, const Measurement& measurement, const Expectation& expectation);

Standing judge(Trait trait, const Measurement& measurement, const Expectation& expectation);

struct Diagnosis {
  Verdict verdict = Verdict::healthy;
  std::map<Trait, Standing> standings;

  std::vector<Trait> traits_that_are(Standing standing) const;
};

Verdict verdict_of(const std::vector<Standing>& standings);

/// With no symptom to explain, every deviation is a cause. Without one, a bench is healthy only if
/// something was judged and nothing is undecided.
Diagnosis diagnose(const Fingerprint& fingerprint, const Profile& expected);

}  // namespace rocelab
