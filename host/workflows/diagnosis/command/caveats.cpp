

#include "workflows/diagnosis/command/assessment_document.hpp"

namespace rocelab {
namespace {

/// Names each check as a waiver would: "receiver.soak", or "receiver.soak@fast" if several devices
/// have that check.
Words names_of(const std::vector<const Finding*>& findings, const Coverage& coverage) {
  std::map<std::string, std::size_t> uses;
  for (const auto* const list : {&coverage.judged, &coverage.not_judged}) {
    for (const Finding* const finding : *list) ++uses[finding->name];
  }
  Words names;
  for (const Finding* const finding : findings) {
    const bool is_shared = uses[finding->name] > 1 && finding->device;
    names.push_back(finding->name + (is_shared ? "@" + finding->device->name : ""));
  }
  return names;
}

}  // namespace

void add_coverage(Document& document, const Coverage& coverage) {
  constexpr std::size_t max_names = 28;
  const std::size_t total = coverage.judged.size() + coverage.not_judged.size();
  const std::string judged =
      coverage.not_judged.empty() ? "all" : fmt::format("{} of", coverage.judged.size());
  document.paragraph("Coverage: {} {} traits and checks were judged.", judged, total);
  Words names = names_of(coverage.not_judged, coverage);
  if (names.size() > max_names) {
    const std::size_t more = names.size() - max_names + 1;
    names.resize(max_names);
    names.back() = fmt::format("and {} more, which --json lists", more);
  }
  document.names("Not judged:", names);
}

Json json_of(const Coverage& coverage) {
  return {{"judged", names_of(coverage.judged, coverage)},
          {"not_judged", names_of(coverage.not_judged, coverage)}};
}

void add_accepted(Document& document, const Assessment& assessment) {
  document.section("Accepted, but worth knowing:");
  // Consecutive traits often share a reason, which is then given only after the last of them.
  std::optional<std::string> reason;
  for (const Finding& finding : assessment.findings) {
    if (!finding.allowance || !finding.trait) continue;
    if (reason && reason != finding.allowance->reason) document.note("{}", *reason);
    reason = finding.allowance->reason;
    const Measurement& measurement = assessment.measurement(finding);
    const ProfileFile* const profile = fault_profile_like(*finding.trait, measurement);
    document.item("{} is {}: a {}{}.", title_of(finding), value_text(*finding.trait, measurement),
                  finding.allowance->kind,
                  profile != nullptr ? ", as in the profile " + profile->name : "");
  }
  if (reason) document.note("{}", *reason);
}

Json accepted_json(const Assessment& assessment) {
  Json list = Json::array();
  for (const Finding& finding : assessment.findings) {
    if (!finding.allowance || !finding.trait || !finding.device) continue;
    Json entry = subject_json(finding, assessment.survey);
    const ProfileFile* const profile =
        fault_profile_like(*finding.trait, assessment.measurement(finding));
    entry.update({{"as", finding.allowance->kind},
                  {"reason", finding.allowance->reason},
                  {"profile", profile != nullptr ? Json(profile->name) : Json()}});
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace rocelab
