#include "report/caveats.hpp"
#include "report/explanation.hpp"

namespace rocelab {
namespace {

Json document(const Survey& survey, const Provenance& provenance) {
  Json json = header(provenance);
  json.update(json_of(survey));
  return json;
}

Json subject_of(const Finding& finding, const Survey& survey) {
  Json json = Json::object();
  if (finding.device) json["role"] = name_of(finding.device->role);
  json[finding.trait ? "trait" : "scenario"] = finding.name;
  if (finding.device && survey.has_names()) json["device"] = finding.device->name;
  return json;
}

template <typename Test>
Json traits_where(const Assessment& assessment, Test test) {
  Json list = Json::array();
  for (const Finding& finding : assessment.findings) {
    if (finding.trait && test(finding)) list.push_back(subject_of(finding, assessment.survey));
  }
  return list;
}

Json document(const Assessment& assessment, const Provenance& provenance) {
  const Survey& survey = assessment.survey;
  Json json = document(survey, provenance);
  json["expected"] = Json::object();
  for (const Finding& finding : assessment.findings) {
    if (!finding.trait || !finding.device || !finding.expectation) continue;
    const Json range = json_of(*finding.trait, finding.expectation->range);
    if (survey.names(finding.device->role).size() == 1) json["expected"][finding.name] = range;
    if (survey.has_names()) json["devices"][finding.device->name]["expected"][finding.name] = range;
  }
  json["verdict"] = name_of(assessment.verdict());
  json["coverage"] = json_of(coverage_of(assessment));
  json["accepted"] = accepted_json(assessment);
  json["causes"] = traits_where(assessment, [](const Finding& one) { return one.fails(); });
  json["other_deviations"] = traits_where(assessment, [](const Finding& one) {
    return one.waiver && one.standing == Standing::deviates;
  });
  json["undecided"] = traits_where(
      assessment, [](const Finding& one) { return one.counts_as(Standing::undecided); });
  return json;
}

/// How far the value lies inside the nearer bound, in its own unit. Below zero it is outside.
Json slack_of(Trait trait, const Value& value, const Range& acceptable) {
  const std::optional<double> size = magnitude(value);
  const std::optional<double> low = magnitude(acceptable.low);
  if (!size || !low) return {};
  const double slack = std::min(
      *size - *low,
      magnitude(acceptable.high).value_or(std::numeric_limits<double>::infinity()) - *size);
  return std::holds_alternative<Duration>(declaration(trait).range.low) ? slack / 1000 : slack;
}

Json check_of(const Finding& finding, const Assessment& assessment) {
  constexpr std::array results{"skipped", "passed", "failed", "undecided", "wedged"};
  Json json = subject_of(finding, assessment.survey);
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

}  // namespace

std::string to_json(const Survey& survey, const Provenance& provenance) {
  return dump(document(survey, provenance));
}

std::string to_json(const Localization& localization, const Provenance& provenance) {
  Json json = document(localization, provenance);
  if (localization.explanation) add_explanation(json, *localization.explanation, localization);
  return dump(json);
}

std::string to_json(const Qualification& qualification, const Provenance& provenance) {
  Json json = document(qualification, provenance);
  json["against"] = qualification.against;
  json["quick"] = qualification.quick;
  json["checks"] = Json::array();
  for (const Finding& finding : qualification.findings)
    json["checks"].push_back(check_of(finding, qualification));
  json["notes"] = qualification.notes;
  return dump(json);
}

}  // namespace rocelab
