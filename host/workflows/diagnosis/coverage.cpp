#include "workflows/diagnosis/coverage.hpp"

namespace rocelab {

Coverage coverage_of(const Assessment& assessment, const Explanation* explanation) {
  const auto is_judged = [&](const Finding& finding) {
    if (finding.standing != Standing::unjudged) return finding.standing != Standing::undecided;
    if (explanation == nullptr || !finding.trait) return false;
    const Measurement& measurement = assessment.measurement(finding);
    return measurement.value && !measurement.is_bound();
  };
  Coverage coverage;
  for (const Finding& finding : assessment.findings)
    (is_judged(finding) ? coverage.judged : coverage.not_judged).push_back(&finding);
  for (const Finding& finding : assessment.left_out) coverage.not_judged.push_back(&finding);
  return coverage;
}

}  // namespace rocelab
