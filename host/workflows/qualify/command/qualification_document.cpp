#include "workflows/qualify/command/qualification_document.hpp"

#include <algorithm>

#include "traits/survey_json.hpp"

namespace rocelab {
namespace {

/// The distance from the value to the nearer bound, in the unit of its JSON. It is negative if the
/// value is out of bounds.
Json slack_of(Trait trait, const Value& value, const Range& acceptable) {
  const std::optional<double> measured = magnitude(value);
  const std::optional<double> low = magnitude(acceptable.low);
  if (!measured || !low) return {};
  const double slack = std::min(
      *measured - *low,
      magnitude(acceptable.high).value_or(std::numeric_limits<double>::infinity()) - *measured);
  // A duration's magnitude is in picoseconds, and its JSON in nanoseconds.
  return std::holds_alternative<Duration>(declaration(trait).range.low) ? slack / 1000 : slack;
}

Json check_json(const Finding& finding, const Assessment& assessment) {
  // These are in the order of Standing.
  constexpr std::array results{"skipped", "passed", "failed", "undecided", "wedged"};
  Json json = subject_json(finding, assessment.survey);
  json["result"] =
      finding.waiver ? "waived" : results.at(static_cast<std::size_t>(finding.standing));
  json["detail"] = finding.detail;
  if (finding.waiver) json["waiver"] = *finding.waiver;
  if (!finding.trait || !finding.expectation) return json;
  const Measurement& measurement = assessment.measurement(finding);
  const Range acceptable = acceptable_range(*finding.trait, measurement, *finding.expectation);
  if (finding.expectation->limit_source) json["source"] = *finding.expectation->limit_source;
  json["acceptable"] = json_of(*finding.trait, acceptable);
  json["slack"] =
      measurement.value ? slack_of(*finding.trait, *measurement.value, acceptable) : Json();
  return json;
}

void add_counts(Document& document, const Qualification& qualification) {
  const auto count = [&](auto test) { return std::ranges::count_if(qualification.findings, test); };
  const auto that_are = [&](Standing standing) {
    return count([&](const Finding& finding) { return finding.counts_as(standing); });
  };
  document.paragraph("Against {}{}: {} passed, {} failed, {} undecided, {} waived, {} skipped.",
                     qualification.against, qualification.quick ? ", in the quick subset" : "",
                     that_are(Standing::acceptable), count(&Finding::fails),
                     that_are(Standing::undecided),
                     count([](const Finding& finding) { return finding.waiver.has_value(); }),
                     that_are(Standing::unjudged));
}

}  // namespace

Document document_of(const Qualification& qualification) {
  Document document = verdict_document(qualification);
  add_counts(document, qualification);
  add_coverage(document, coverage_of(qualification));
  add_problems(document, qualification);
  add_accepted(document, qualification);
  add_judged_traits(document, qualification);

  Table scenarios{.head = {"scenario", "", "found"}, .status_column = 1};
  Words waived;
  Json checks = Json::array();
  for (const Finding& finding : qualification.findings) {
    if (!finding.trait)
      scenarios.add({title_of(finding), mark_of(finding), finding.detail}, tone_of(finding));
    if (finding.waiver) waived.push_back(title_of(finding) + " is waived: " + *finding.waiver);
    checks.push_back(check_json(finding, qualification));
  }
  document.details().table(scenarios);
  document.section().list(waived).list(qualification.notes);

  document.json = assessment_json(qualification);
  document.json.update({{"against", qualification.against},
                        {"quick", qualification.quick},
                        {"checks", checks},
                        {"notes", qualification.notes}});

  return document;
}

}  // namespace rocelab
