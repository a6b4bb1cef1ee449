#include "traits/survey_json.hpp"
#include "workflows/diagnosis/command/assessment_document.hpp"

namespace rocelab {
namespace {

template <typename Test>
Json traits_where(const Assessment& assessment, Test test) {
  Json list = Json::array();
  for (const Finding& finding : assessment.findings) {
    if (finding.trait && test(finding)) list.push_back(subject_json(finding, assessment.survey));
  }
  return list;
}

}  // namespace

Json subject_json(const Finding& finding, const Survey& survey) {
  Json json = Json::object();
  if (finding.device) json["role"] = name_of(finding.device->role);
  json[finding.trait ? "trait" : "scenario"] = finding.name;
  if (finding.device && survey.has_names()) json["device"] = finding.device->name;
  return json;
}

Json assessment_json(const Assessment& assessment) {
  const Survey& survey = assessment.survey;
  Json json = json_of(survey);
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

}  // namespace rocelab
