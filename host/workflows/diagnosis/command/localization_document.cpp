#include "workflows/diagnosis/command/localization_document.hpp"

#include "traits/survey_json.hpp"
#include "workflows/analysis/command/analysis_document.hpp"
#include "workflows/diagnosis/command/assessment_document.hpp"
#include "workflows/probe/survey_document.hpp"

namespace rocelab {
namespace {

// In the order of Basis.
constexpr std::array basis_names{"expected", "peer", "reference"};
// In the order of DeviceResult::Status.
constexpr std::array status_names{"cleared", "blamed", "assumed", "open"};

std::string cause_title(const Cause& cause) {
  return title_of(name_of(cause.change.trait), cause.device);
}

std::string explanation_headline(const Explanation& explanation) {
  Words culprits;
  for (const DeviceResult& one : explanation.devices) {
    if (one.status == DeviceResult::Status::blamed) culprits.push_back("the " + one.device.title());
  }
  switch (explanation.verdict) {
    case Verdict::healthy:
      return explanation.substitution.trials.empty()
                 ? "Verdict: healthy. The scenario shows no symptom."
                 : "Verdict: healthy. The scenario completes, and no host has under half the "
                   "goodput of another in its role.";
    case Verdict::inconclusive:
      return fmt::format("Verdict: inconclusive, because {}.", explanation.reason);
    case Verdict::interaction:
      return fmt::format("Verdict: an interaction between {}. Each is harmless alone.",
                         join(culprits, " and "));
    case Verdict::fault: break;
  }
  return fmt::format("Verdict: fault in {}.{}", join(culprits, " and "),
                     explanation.is_advice()
                         ? " This is advice and not a defect: nothing was expected of these traits."
                         : "");
}

/// Describes a symptom in which the bench's traffic never completed.
std::string incompletion_text(const Symptom& symptom, const Explanation& explanation) {
  std::string traffic = symptom.metric.traffic();
  if (traffic.empty()) traffic = explanation.flow_count == 1 ? "the flow" : "the flows";
  const auto outcome = [&](std::optional<double> time) {
    return time ? "completed in " + symptom.metric.text_of(time) : std::string("did not complete");
  };
  const std::string seeds = symptom.affected_seeds
                                ? fmt::format(", at worst ({} of {} seeds show it)",
                                              *symptom.affected_seeds, seeds_per_comparison)
                                : "";
  return fmt::format(
      "Symptom: {} did not complete within {}{}. The twins' run {}, and with the expected traits "
      "it {}.",
      traffic, to_text(explanation.time_limit), seeds, outcome(symptom.twins),
      outcome(symptom.expected));
}

std::string symptom_text(const Symptom& symptom, const Explanation& explanation) {
  const auto& [metric, bench, twins, expected, affected_seeds] = symptom;
  if (!bench && metric.is_completion_time()) return incompletion_text(symptom, explanation);
  const Assertion* const assertion = metric.assertion();
  return fmt::format(
      "Symptom: {} {}{}{}. The twins give {}, and {} with the expected traits.", metric.name(),
      bench ? "is " + metric.text_of(bench) : std::string("has no value"),
      affected_seeds
          ? fmt::format(" at worst ({} of {} seeds show it)", *affected_seeds, seeds_per_comparison)
          : "",
      assertion != nullptr ? ", and must be " + assertion->bounds() : "", metric.text_of(twins),
      metric.text_of(expected));
}

/// Charts the symptom's metric on the bench, on its twins, and on the twins with each cause
/// restored.
Bars twins_chart(const Symptom& symptom, const Explanation& explanation) {
  const std::string& metric = symptom.metric.name();
  const bool is_time = symptom.metric.unit() == Assertion::Unit::time;
  const bool is_rate = symptom.metric.unit() == Assertion::Unit::rate;
  const char* const unit = is_rate ? "bit/s" : is_time ? "ns" : "";
  Bars bars{.title = "The twins before and after the cure: " + metric, .x = {"", unit}};
  bars.caption =
      fmt::format("Each bar is the {} of {} seeds. A twin simulates the measured traits.",
                  symptom.affected_seeds ? "worst" : "median", seeds_per_comparison);
  bars.add_row("the bench", or_null(symptom.bench), Tone::bad);
  bars.add_row("its twins", or_null(symptom.twins), Tone::bad);
  for (const Cause& cause : explanation.causes) {
    for (const Gain& gain : cause.gains) {
      if (gain.metric.name() == metric)
        bars.add_row(cause_title(cause) + " restored", or_null(gain.after), Tone::good);
    }
  }
  for (const LineupTrial& trial : explanation.substitution.trials) {
    if (trial.symptom && trial.metric.name() == metric)
      bars.add_row("only " + titles_of(trial.devices), or_null(trial.value),
                   *trial.symptom ? Tone::bad : Tone::good);
  }
  bars.add_row("all as expected", or_null(symptom.expected), Tone::plain);
  return bars;
}

void add_cause(Document& document, const Cause& cause, const Explanation& explanation,
               const Survey& survey) {
  const Trait trait = cause.change.trait;
  const Measurement& measurement = survey.find(cause.device)->traits.at(trait);
  Words gains;
  for (const auto& [metric, before, after] : cause.gains)
    gains.push_back(fmt::format("{} from {} to {}", metric.name(), metric.text_of(before),
                                metric.text_of(after)));
  Words partners;
  for (const std::size_t other : cause.together_with)
    partners.push_back(cause_title(explanation.causes[other]));

  // These are in the order of Basis.
  constexpr std::array sentences{"{} is {}, where {} is expected.",
                                 "{} is {}, where the other device has {}.",
                                 "{} is {}, where the reference has {}."};
  document.item(fmt::runtime(sentences.at(static_cast<std::size_t>(cause.change.basis))),
                cause_title(cause), value_text(trait, measurement),
                to_text(trait, cause.change.to));
  document.note("It is {}.", declaration(trait).meaning);
  document.note("On the twins, {}restoring it takes {}.",
                partners.empty() ? "" : "with " + join(partners, " and ") + " restored, ",
                join(gains, "; "));
  if (!declaration(trait).vendor_setting.empty())
    document.note("Setting: {}.", declaration(trait).vendor_setting);
  add_evidence(document, cause_title(cause), measurement, cause.device.role);
}

void add_assumption(Document& document, const DeviceResult& result) {
  if (result.status != DeviceResult::Status::assumed) return;
  Words keys;
  for (const Trait trait : result.assumed) keys.emplace_back(declaration(trait).key);
  const bool all_assumed = keys.empty() || keys.size() == trait_keys(result.device.role).size();
  document.item(
      "The {} is not cleared: {}.", result.device.title(),
      all_assumed ? "it was not measured, and is assumed" : "its twin assumes " + join(keys, ", "));
}

Document explanation_document(const Explanation& explanation, const Localization& assessment) {
  Document document{.headline = explanation_headline(explanation),
                    .tone = tone_of(explanation.verdict)};
  add_coverage(document, coverage_of(assessment, &explanation));
  document.section();
  for (const Symptom& symptom : explanation.symptoms) {
    document.list({symptom_text(symptom, explanation)});
    document.charts.emplace_back(twins_chart(symptom, explanation));
  }
  add_trials(document, explanation.substitution);
  for (const Cause& cause : explanation.causes)
    add_cause(document.section(), cause, explanation, assessment.survey);
  for (std::size_t index = 0; index < explanation.misbehaviours.size(); ++index)
    add_misbehaviour(document, explanation.misbehaviours[index], assessment.evidence[index]);
  if (!explanation.next.empty()) document.section().item("Next: {}", explanation.next);

  document.section();
  for (const Finding& finding : assessment.findings) {
    if (finding.unblamed)
      document.item("Deviates, but is not blamed: {} is {}.", title_of(finding), finding.detail);
  }
  for (const DeviceResult& result : explanation.devices) add_assumption(document, result);
  return document;
}

void add_capture(Document& document, const ReproducedCapture& capture) {
  const bool has_findings = !capture.analysis.findings.empty();
  document.details().paragraph("The capture {}",
                               has_findings ? "shows:" : "has no finding of its own.");
  add_findings(document, capture.analysis, false);
  document.section("Its scenario, played on the bench:").table(capture_against_run(capture));
  add_warnings(document, capture.analysis);
  document.charts.insert(document.charts.end(), capture.charts.begin(), capture.charts.end());
}

Json device_json(const DeviceId& device, Trait trait, const Survey& survey) {
  Json json = device_json(device, survey);
  json["trait"] = name_of(trait);
  return json;
}

/// An entry of "cures": the value that a blamed trait is restored to, and what that gains.
Json cure_json(const Cause& cause, const Explanation& explanation, const Survey& survey) {
  const auto& [dut, trait, to, basis] = cause.change;
  Json json = device_json(cause.device, trait, survey);
  json["restored"] = json_of(trait, to);
  json["basis"] = basis_names.at(static_cast<std::size_t>(basis));
  json["with"] = Json::array();
  for (const std::size_t other : cause.together_with)
    json["with"].push_back(device_json(explanation.causes[other].device,
                                       explanation.causes[other].change.trait, survey));
  for (const auto& [metric, before, after] : cause.gains)
    json["gains"].push_back(
        {{"metric", metric.name()}, {"before", or_null(before)}, {"after", or_null(after)}});
  json["setting"] = unless_empty(declaration(trait).vendor_setting);
  return json;
}

/// Replaces the verdict, the causes and the other deviations in `json`, and adds the twins'
/// results.
void add_explanation_json(Json& json, const Explanation& explanation,
                          const Localization& assessment) {
  const Survey& survey = assessment.survey;
  json["verdict"] = name_of(explanation.verdict);
  json["coverage"] = json_of(coverage_of(assessment, &explanation));
  for (const char* list : {"causes", "other_deviations", "symptoms", "cures", "roles"})
    json[list] = Json::array();
  for (const Cause& cause : explanation.causes) {
    json["causes"].push_back(device_json(cause.device, cause.change.trait, survey));
    json["cures"].push_back(cure_json(cause, explanation, survey));
  }
  for (const Finding& finding : assessment.findings) {
    if (finding.unblamed && finding.device && finding.trait)
      json["other_deviations"].push_back(device_json(*finding.device, *finding.trait, survey));
  }
  for (const auto& [metric, bench, twins, expected, affected_seeds] : explanation.symptoms) {
    json["symptoms"].push_back({{"metric", metric.name()},
                                {"bench", or_null(bench)},
                                {"twins", or_null(twins)},
                                {"expected", or_null(expected)}});
    if (affected_seeds) json["symptoms"].back()["ill_seeds"] = *affected_seeds;
  }
  for (const auto& [device, status, assumed] : explanation.devices) {
    Json& role = json["roles"].emplace_back(device_json(device, survey));
    role["status"] = status_names.at(static_cast<std::size_t>(status));
    role["assumed"] = Json::array();
    for (const Trait trait : assumed) role["assumed"].push_back(name_of(trait));
  }

  add_trials_json(json, explanation.substitution, survey);
  json["behaviours"] = Json::array();
  for (std::size_t index = 0; index < explanation.misbehaviours.size(); ++index)
    json["behaviours"].push_back(
        json_of(explanation.misbehaviours[index], assessment.evidence[index], survey));
  json["advice"] = explanation.is_advice();
  json["reason"] = unless_empty(explanation.reason);
  json["next"] = unless_empty(explanation.next);
  json["twin_runs"] = explanation.twin_runs;
}

void add_impacts(Document& document, Json& json, const Localization& localization) {
  document.section("What each deviation costs, on twins under the standard workloads:");
  json["impacts"] = Json::array();
  for (const auto& [device, trait, harm] : localization.impacts) {
    const std::string title = title_of(name_of(trait), device);
    Json& entry = json["impacts"].emplace_back(device_json(device, trait, localization.survey));
    entry["workload"] = harm ? Json(harm->workload) : Json();
    if (!harm) {
      document.item("{} hurts none of them.", title);
      continue;
    }
    const auto& [metric, deviating, expected] = harm->gain;
    document.item("{} hurts {}: {} is {}, and would be {}.", title, harm->traffic, metric.name(),
                  metric.text_of(deviating), metric.text_of(expected));
    entry.update({{"metric", metric.name()},
                  {"twins", or_null(deviating)},
                  {"expected", or_null(expected)}});
  }
}

/// Returns the assessment with the blamed devices first, as their tables and charts should be.
Assessment with_blamed_first(const Localization& localization) {
  Assessment assessment = static_cast<const Assessment&>(localization);
  const std::optional<Explanation>& explanation = localization.explanation;
  std::ranges::stable_partition(assessment.survey.devices, [&](const DeviceRecord& device) {
    return explanation && device.id.named() &&
           std::ranges::any_of(explanation->devices, [&](const DeviceResult& one) {
             return one.device == device.id && one.status == DeviceResult::Status::blamed;
           });
  });
  return assessment;
}

}  // namespace

Document document_of(const Localization& localization, std::uint64_t seed) {
  Json json = assessment_json(localization);
  Document document = verdict_document(localization);
  if (const std::optional<Explanation>& explanation = localization.explanation) {
    document = explanation_document(*explanation, localization);
    add_explanation_json(json, *explanation, localization);
  } else {
    add_coverage(document, coverage_of(localization));
    add_problems(document, localization);
    add_impacts(document, json, localization);
  }
  add_accepted(document, localization);
  if (const std::optional<ReproducedCapture>& capture = localization.capture) {
    add_capture(document, *capture);
    json["capture"] = reproduction_json(*capture, seed);
  }
  add_judged_traits(document, with_blamed_first(localization));
  for (const Role role : all_roles) {
    if (!localization.explanation && localization.survey.names(role).empty())
      document.item("The {} is not on the bench, and was not tested.", name_of(role));
  }

  document.json = std::move(json);
  return document;
}

}  // namespace rocelab
