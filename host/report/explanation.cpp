#include "report/explanation.hpp"

#include <algorithm>

#include "report/caveats.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

constexpr std::array basis_names{"expected", "peer", "reference"};
constexpr std::array status_names{"cleared", "blamed", "assumed", "open"};

std::string title_of(const Cause& cause) {
  return rocelab::title_of(name_of(cause.change.trait), cause.device);
}

const Measurement& measurement_of(const Cause& cause, const Assessment& assessment) {
  return assessment.survey.find(cause.device)->traits.at(cause.change.trait);
}

std::string headline(const Explanation& explanation) {
  Words culprits;
  for (const Acquittal& one : explanation.devices) {
    if (one.status == Acquittal::Status::blamed) culprits.push_back("the " + one.device.title());
  }
  switch (explanation.verdict) {
    case Verdict::healthy: return "Verdict: healthy. The scenario shows no symptom.\n";
    case Verdict::inconclusive:
      return fmt::format("Verdict: inconclusive, because {}.\n", explanation.doubt);
    case Verdict::interaction:
      return fmt::format("Verdict: an interaction between {}. Each is harmless alone.\n",
                         join(culprits, " and "));
    case Verdict::fault: break;
  }
  return fmt::format("Verdict: fault in {}.{}\n", join(culprits, " and "),
                     explanation.is_advice()
                         ? " This is advice and not a defect: nothing was expected of these traits."
                         : "");
}

std::string symptom_text(const Symptom& symptom) {
  const auto& [gauge, bench, twins, expected, ill_seeds] = symptom;
  const Assertion* const assertion = gauge.assertion();
  return fmt::format(
      "  Symptom: {} is {}{}{}. The twins give {}, and {} with the expected traits.\n",
      gauge.name(), gauge.text_of(bench),
      ill_seeds ? fmt::format(" at worst ({} of {} seeds show it)", *ill_seeds, paired_seeds) : "",
      assertion != nullptr ? ", and must be " + assertion->bounds() : "", gauge.text_of(twins),
      gauge.text_of(expected));
}

std::string cause_text(const Cause& cause, const Explanation& explanation,
                       const Assessment& assessment) {
  const auto& [patient, trait, to, basis] = cause.change;
  const Measurement& measurement = measurement_of(cause, assessment);
  constexpr std::array where{"where {} is expected", "where the other device has {}",
                             "where the reference has {}"};
  std::string text = fmt::format(
      "\n  {} is {}, {}.\n    It is {}.\n", title_of(cause), value_text(trait, measurement),
      fmt::format(fmt::runtime(where.at(static_cast<std::size_t>(basis))), to_text(trait, to)),
      declaration(trait).meaning);
  Words gains;
  for (const auto& [gauge, before, after] : cause.gains)
    gains.push_back(
        fmt::format("{} from {} to {}", gauge.name(), gauge.text_of(before), gauge.text_of(after)));
  Words partners;
  for (const std::size_t other : cause.together_with)
    partners.push_back(title_of(explanation.causes[other]));
  text += fmt::format("    On the twins, {}restoring it takes {}.\n",
                      partners.empty() ? "" : "with " + join(partners, " and ") + " restored, ",
                      join(gains, "; "));
  if (const std::string_view setting = vendor_setting(trait); !setting.empty())
    text += fmt::format("    Setting: {}.\n", setting);
  if (!measurement.evidence.empty())
    text += fmt::format("    Seen: {}.\n", evidence_text(measurement.evidence, cause.device.role));
  return text;
}

std::string assumption_text(const Acquittal& one) {
  if (one.assumed.empty() && one.status != Acquittal::Status::assumed) return "";
  Words keys;
  for (const Trait trait : one.assumed) keys.emplace_back(declaration(trait).key);
  const bool all = keys.empty() || keys.size() == trait_keys(one.device.role).size();
  return fmt::format(
      "  The {} is not cleared: {}.\n", one.device.title(),
      all ? "it was not measured, and is assumed" : "its twin assumes " + join(keys, ", "));
}

Json subject_of(const DeviceId& device, const Survey& survey) {
  Json json{{"role", name_of(device.role)}};
  if (survey.has_names()) json["device"] = device.name;
  return json;
}

Json subject_of(const DeviceId& device, Trait trait, const Survey& survey) {
  Json json = subject_of(device, survey);
  json["trait"] = name_of(trait);
  return json;
}

Json cure_of(const Cause& cause, const Explanation& explanation, const Survey& survey) {
  const auto& [patient, trait, to, basis] = cause.change;
  Json json = subject_of(cause.device, trait, survey);
  json["restored"] = json_of(trait, to);
  json["basis"] = basis_names.at(static_cast<std::size_t>(basis));
  json["with"] = Json::array();
  for (const std::size_t other : cause.together_with)
    json["with"].push_back(subject_of(explanation.causes[other].device,
                                      explanation.causes[other].change.trait, survey));
  for (const auto& [gauge, before, after] : cause.gains)
    json["gains"].push_back(
        {{"metric", gauge.name()}, {"before", or_null(before)}, {"after", or_null(after)}});
  json["setting"] = vendor_setting(trait).empty() ? Json() : Json(vendor_setting(trait));
  return json;
}

}  // namespace

std::string summary_of(const Explanation& explanation, const Assessment& assessment) {
  std::string text = headline(explanation) + coverage_text(coverage_of(assessment, &explanation)) +
                     (explanation.symptoms.empty() ? "" : "\n");
  for (const Symptom& symptom : explanation.symptoms) text += symptom_text(symptom);
  for (const Cause& cause : explanation.causes) text += cause_text(cause, explanation, assessment);
  if (!explanation.next.empty()) text += fmt::format("\n  Next: {}\n", explanation.next);

  std::string rest;
  for (const Finding& finding : assessment.findings) {
    if (finding.unblamed)
      rest += fmt::format("  Deviates, but is not blamed: {} is {}.\n",
                          rocelab::title_of(finding.name, finding.device), finding.detail);
  }
  for (const Acquittal& one : explanation.devices) rest += assumption_text(one);
  return text + (rest.empty() ? "" : "\n") + rest;
}

void add_explanation(Json& document, const Explanation& explanation, const Assessment& assessment) {
  const Survey& survey = assessment.survey;
  document["verdict"] = name_of(explanation.verdict);
  document["coverage"] = json_of(coverage_of(assessment, &explanation));
  for (const char* list : {"causes", "other_deviations", "symptoms", "cures", "roles"})
    document[list] = Json::array();
  for (const Cause& cause : explanation.causes) {
    document["causes"].push_back(subject_of(cause.device, cause.change.trait, survey));
    document["cures"].push_back(cure_of(cause, explanation, survey));
  }
  for (const Finding& finding : assessment.findings) {
    if (finding.unblamed && finding.device && finding.trait)
      document["other_deviations"].push_back(subject_of(*finding.device, *finding.trait, survey));
  }
  for (const auto& [gauge, bench, twins, expected, ill_seeds] : explanation.symptoms) {
    document["symptoms"].push_back({{"metric", gauge.name()},
                                    {"bench", or_null(bench)},
                                    {"twins", or_null(twins)},
                                    {"expected", or_null(expected)}});
    if (ill_seeds) document["symptoms"].back()["ill_seeds"] = *ill_seeds;
  }
  for (const auto& [device, status, assumed] : explanation.devices) {
    Json& role = document["roles"].emplace_back(subject_of(device, survey));
    role["status"] = status_names.at(static_cast<std::size_t>(status));
    role["assumed"] = Json::array();
    for (const Trait trait : assumed) role["assumed"].push_back(name_of(trait));
  }
  const auto text_or_null = [](const std::string& text) {
    return text.empty() ? Json() : Json(text);
  };
  document["advice"] = explanation.is_advice();
  document["reason"] = text_or_null(explanation.doubt);
  document["next"] = text_or_null(explanation.next);
  document["twin_runs"] = explanation.twin_runs;
}

}  // namespace rocelab
