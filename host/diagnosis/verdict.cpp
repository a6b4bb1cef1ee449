#include "diagnosis/verdict.hpp"

namespace rocelab {

Standing judge(Trait trait, const Measurement& measurement, const Expectation& expectation) {
  if (measurement.lacks_for(Absence::hidden)) return Standing::unjudged;
  if (!measurement.value) return Standing::undecided;
  const Tolerance tolerance = tolerance_of(trait, measurement.through_os);
  const Range acceptable =
      expectation.nominal ? tolerance.widen(expectation.range) : expectation.range;
  if (!acceptable.overlaps(measurement.interval)) return Standing::deviates;
  // An interval may straddle a bound, but by no more than two times that count as the same.
  const Range near = tolerance.widen(acceptable);
  const bool within = near.holds(measurement.interval.low) && near.holds(measurement.interval.high);
  return within ? Standing::acceptable : Standing::undecided;
}

std::vector<Trait> Diagnosis::traits_that_are(Standing standing) const {
  std::vector<Trait> traits;
  for (const auto& [trait, found] : standings) {
    if (found == standing) traits.push_back(trait);
  }
  return traits;
}

Diagnosis diagnose(const Fingerprint& fingerprint, const Profile& expected) {
  Diagnosis diagnosis;
  for (const auto& [trait, measurement] : fingerprint) {
    const auto expectation = expected.find(trait);
    diagnosis.standings[trait] = expectation == expected.end()
                                     ? Standing::unjudged
                                     : judge(trait, measurement, expectation->second);
  }
  const auto any = [&](Standing standing) { return !diagnosis.traits_that_are(standing).empty(); };
  if (any(Standing::deviates)) {
    diagnosis.verdict = Verdict::fault;
  } else if (any(Standing::undecided) || !any(Standing::acceptable)) {
    diagnosis.verdict = Verdict::inconclusive;
  }
  return diagnosis;
}

}  // namespace rocelab
