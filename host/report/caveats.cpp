#include "report/caveats.hpp"

#include "report/table.hpp"

namespace rocelab {
namespace {

/// As a waiver names them: "receiver.soak", or "receiver.soak@fast" where several devices have it.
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

std::string wrapped_list(std::string text, const Words& names) {
  constexpr std::size_t width = 98;
  std::size_t line_start = 0;
  for (const std::string& name : names) {
    if (text.size() - line_start + name.size() >= width) {
      line_start = text.size() + 1;
      text += "\n   ";
    }
    text += " " + name + (&name == &names.back() ? ".\n" : ",");
  }
  return text;
}

}  // namespace

std::string coverage_text(const Coverage& coverage) {
  constexpr std::size_t most_named = 28;
  const std::size_t all = coverage.judged.size() + coverage.not_judged.size();
  if (coverage.not_judged.empty())
    return fmt::format("Coverage: all {} traits and checks were judged.\n", all);
  Words names = names_of(coverage.not_judged, coverage);
  if (names.size() > most_named) {
    const std::size_t more = names.size() - most_named + 1;
    names.resize(most_named);
    names.back() = fmt::format("and {} more, which --json lists", more);
  }
  return fmt::format("Coverage: {} of {} traits and checks were judged.\n", coverage.judged.size(),
                     all) +
         wrapped_list("  Not judged:", names);
}

Json json_of(const Coverage& coverage) {
  return {{"judged", names_of(coverage.judged, coverage)},
          {"not_judged", names_of(coverage.not_judged, coverage)}};
}

std::string accepted_text(const Assessment& assessment) {
  std::string text;
  std::string pending_reason;
  for (const Finding& finding : assessment.findings) {
    if (!finding.allowance || !finding.trait) continue;
    // Traits that follow one another often share a reason, which is then given once.
    const std::string reason = fmt::format("    {}\n", finding.allowance->reason);
    if (reason != pending_reason) text += std::exchange(pending_reason, reason);
    const Measurement& measurement = assessment.measurement(finding);
    const ProfileFile* const profile = fault_profile_like(*finding.trait, measurement);
    text += fmt::format("  {} is {}: a {}{}.\n", title_of(finding.name, finding.device),
                        value_text(*finding.trait, measurement), finding.allowance->kind,
                        profile != nullptr ? ", as in the profile " + profile->name : "");
  }
  return text.empty() ? "" : "\nAccepted, but worth knowing:\n" + text + pending_reason;
}

Json accepted_json(const Assessment& assessment) {
  Json list = Json::array();
  for (const Finding& finding : assessment.findings) {
    if (!finding.allowance || !finding.trait || !finding.device) continue;
    Json entry{{"role", name_of(finding.device->role)}, {"trait", finding.name}};
    if (assessment.survey.has_names()) entry["device"] = finding.device->name;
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
