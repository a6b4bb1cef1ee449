#pragma once

#include <vector>

#include "traits/profile.hpp"

namespace rocelab {

enum class Verdict : std::uint8_t { healthy, fault, inconclusive, interaction };

/// The outcome of checking one trait or scenario against its expectation.
enum class Standing : std::uint8_t {
  /// The trait has no expectation, other traits hide or explain it, or the bench cannot reach its
  /// limit.
  unjudged,
  acceptable,
  /// The whole measured interval lies outside the acceptable range.
  deviates,
  /// There is no value, or the interval is too wide to decide.
  undecided,
  /// The device stopped working, which is a fault whatever is expected.
  wedged,
};

/// The expected range, widened by the trait's tolerance if it is a nominal value.
Range acceptable_range(Trait trait, const Measurement& measurement, const Expectation& expectation);

Standing judge(Trait trait, const Measurement& measurement, const Expectation& expectation);

/// The standing of each trait of one device, and the resulting verdict.
struct Diagnosis {
  Verdict verdict = Verdict::healthy;
  std::map<Trait, Standing> standings;

  TraitList traits_that_are(Standing standing) const;
};

Verdict verdict_of(const std::vector<Standing>& standings);

/// Judges a device without a scenario, so that every deviation counts as a fault. A device with no
/// deviation is healthy only if some trait was judged and none is undecided.
Diagnosis diagnose(const Fingerprint& fingerprint, const Profile& expected);

}  // namespace rocelab
