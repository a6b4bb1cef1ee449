#include "workflows/diagnosis/verdict.hpp"

#include <algorithm>

#include "workflows/diagnosis/responses.hpp"

namespace rocelab {
namespace {

Tolerance tolerance_between(Trait trait, const Measurement& measurement,
                            const Expectation& expectation) {
  return tolerance_of(trait, measurement.through_os || expectation.through_os);
}

/// Like Tolerance::widen, except that a negative lower bound is kept instead of being raised to
/// zero. A measured latency can have such a bound.
Range widened(const Tolerance& tolerance, const Range& range) {
  const Range wide = tolerance.widen(range);
  return {std::min(wide.low, range.low), wide.high};
}

/// Widens `range` by half the width of a baseline's `interval`. This leaves room for a repeated
/// measurement, whose interval is as wide as the baseline's but slightly offset from it.
Range widened_by_half_of(const Range& interval, Range range) {
  const std::optional<double> low = magnitude(interval.low);
  const std::optional<double> high = magnitude(interval.high);
  if (!low || !high || std::holds_alternative<Count>(interval.low)) return range;
  return widened({0, with_magnitude(interval.low, (*high - *low) / 2)}, range);
}

/// Judges a measurement that says only "at least this much". The trait is unjudged if the bench
/// could not have shown more on any device. But it is undecided if the bound is below half of what
/// the bench has shown or offered before. Returns empty if the normal rules apply.
std::optional<Standing> judge_lower_bound(const Measurement& measurement,
                                          const Expectation& expectation, const Range& acceptable) {
  if (measurement.interval.high != Value(Beyond{})) return {};
  const auto standing_against = [&](const Value& bench_limit) {
    const std::optional<double> reached = magnitude(measurement.interval.low);
    return reached && *reached < magnitude(bench_limit).value_or(0) / 2 ? Standing::undecided
                                                                        : Standing::unjudged;
  };
  if (measurement.is_bound() && expectation.is_from_bound())
    return standing_against(expectation.range.low);
  if (!expectation.limit_source) return {};
  if (expectation.max_offered && Value(*expectation.max_offered) < acceptable.low)
    return standing_against(*expectation.max_offered);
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
  if (measurement.is_absent(Absence::wedged)) return Standing::wedged;
  if (response_difference(measurement.responses, expectation.responses)) return Standing::deviates;
  if (measurement.is_absent(Absence::hidden)) return Standing::unjudged;
  const bool is_limit = expectation.limit_source.has_value();
  if (is_limit && measurement.is_absent(Absence::unreachable)) return Standing::unjudged;
  if (!measurement.value) return Standing::undecided;
  const Range acceptable = acceptable_range(trait, measurement, expectation);
  if (!acceptable.overlaps(measurement.interval)) return Standing::deviates;
  if (const std::optional<Standing> standing =
          judge_lower_bound(measurement, expectation, acceptable))
    return *standing;
  // An interval of choices holds only those that no packets can tell apart.
  if (has_type<Choice>(trait)) return Standing::acceptable;
  // The interval may extend past a bound, but by no more than the tolerance.
  Range wider = widened(tolerance_between(trait, measurement, expectation), acceptable);
  if (expectation.measured) wider = widened_by_half_of(*expectation.measured, wider);
  // The median of a delay that varies is known only to a fraction of its spread: the most samples
  // that a probe takes leave about a tenth of it on each side, and their median is off by as much.
  if (measurement.spread > Duration::zero()) wider = widened({0, measurement.spread / 3}, wider);
  if (wider.holds(measurement.interval.low) && wider.holds(measurement.interval.high))
    return Standing::acceptable;
  // No further measurement on this bench could tell more closely.
  return measurement.blurred ? Standing::unjudged : Standing::undecided;
}

TraitList Diagnosis::traits_that_are(Standing standing) const {
  TraitList traits;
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
    const Standing default_standing =
        measurement.is_absent(Absence::wedged) ? Standing::wedged : Standing::unjudged;
    Standing standing = expectation == expected.end()
                            ? default_standing
                            : judge(trait, measurement, expectation->second);
    // If a trait differs only because others do, the deviation is theirs.
    if (standing != Standing::acceptable && expectation != expected.end() &&
        expectation->second.is_derived && follows_from_others(trait, fingerprint))
      standing = Standing::unjudged;
    all.push_back(standing);
    diagnosis.standings[trait] = all.back();
  }
  diagnosis.verdict = verdict_of(all);
  return diagnosis;
}

}  // namespace rocelab
