#include "diagnosis/verdict.hpp"

#include <algorithm>

namespace rocelab {
namespace {

Tolerance tolerance_between(Trait trait, const Measurement& measurement,
                            const Expectation& expectation) {
  return tolerance_of(trait, measurement.through_os || expectation.through_os);
}

/// Tolerance::widen stops at zero, and a latency may lie below it.
Range widened(const Tolerance& tolerance, const Range& range) {
  const Range wide = tolerance.widen(range);
  return {std::min(wide.low, range.low), wide.high};
}

/// A second measurement is as loose as the first, and lies a little to one side of it.
Range with_half_of(const Range& interval, Range range) {
  const std::optional<double> low = magnitude(interval.low);
  const std::optional<double> high = magnitude(interval.high);
  if (!low || !high || std::holds_alternative<Count>(interval.low)) return range;
  return widened({0, with_magnitude(interval.low, (*high - *low) / 2)}, range);
}

/// For a measurement that is open upwards. It goes unjudged where the bench could show no more of
/// any device. It is undecided where it stopped well short of what the bench has shown or has
/// offered.
std::optional<Standing> judge_unreached(const Measurement& measurement,
                                        const Expectation& expectation, const Range& acceptable) {
  if (measurement.interval.high != Value(Beyond{})) return {};
  const auto unless_short_of = [&](const Value& possible) {
    const std::optional<double> reached = magnitude(measurement.interval.low);
    return reached && *reached < magnitude(possible).value_or(0) / 2 ? Standing::undecided
                                                                     : Standing::unjudged;
  };
  if (measurement.is_bound() && expectation.is_from_bound())
    return unless_short_of(expectation.range.low);
  if (!expectation.limit_source) return {};
  if (expectation.most_offered && Value(*expectation.most_offered) < acceptable.low)
    return unless_short_of(*expectation.most_offered);
  if (measurement.is_bound() && acceptable.high != Value(Beyond{})) return Standing::unjudged;
  return {};
}

}  // namespace

Range acceptable_range(Trait trait, const Measurement& measurement,
                       const Expectation& expectation) {
  if (!expectation.nominal) return expectation.range;
  return widened(tolerance_between(trait, measurement, expectation), expectation.range);
}

Standing judge(Trait trait, const Measurement& measurement, const Expectation& expectation) {
  if (measurement.lacks_for(Absence::hidden)) return Standing::unjudged;
  if (measurement.lacks_for(Absence::wedged)) return Standing::wedged;
  const bool is_limit = expectation.limit_source.has_value();
  if (is_limit && measurement.lacks_for(Absence::unreachable)) return Standing::unjudged;
  if (!measurement.value) return Standing::undecided;
  const Range acceptable = acceptable_range(trait, measurement, expectation);
  if (!acceptable.overlaps(measurement.interval)) return Standing::deviates;
  if (const std::optional<Standing> standing =
          judge_unreached(measurement, expectation, acceptable))
    return *standing;
  // An interval may straddle a bound, but by no more than two times that count as the same.
  Range near = widened(tolerance_between(trait, measurement, expectation), acceptable);
  if (expectation.measured) near = with_half_of(*expectation.measured, near);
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

Verdict verdict_of(const std::vector<Standing>& standings) {
  const auto any = [&](Standing standing) { return std::ranges::count(standings, standing) > 0; };
  if (any(Standing::deviates) || any(Standing::wedged)) return Verdict::fault;
  return any(Standing::undecided) || !any(Standing::acceptable) ? Verdict::inconclusive
                                                                : Verdict::healthy;
}

Diagnosis diagnose(const Fingerprint& fingerprint, const Profile& expected) {
  Diagnosis diagnosis;
  std::vector<Standing> all;
  for (const auto& [trait, measurement] : fingerprint) {
    const auto expectation = expected.find(trait);
    const Standing unexpected =
        measurement.lacks_for(Absence::wedged) ? Standing::wedged : Standing::unjudged;
    all.push_back(expectation == expected.end() ? unexpected
                                                : judge(trait, measurement, expectation->second));
    diagnosis.standings[trait] = all.back();
  }
  diagnosis.verdict = verdict_of(all);
  return diagnosis;
}

}  // namespace rocelab
