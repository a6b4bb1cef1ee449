#include <algorithm>

#include <fmt/core.h>

#include "report/caveats.hpp"
#include "report/explanation.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

Words row_of(Trait trait, const Measurement& measurement) {
  if (!measurement.value) {
    const std::size_t points = measurement.curve.points.size();
    return {name_of(trait),
            to_text(trait, measurement) +
                (points > 0 ? fmt::format(" (--json has its curve of {} points)", points) : "")};
  }
  const std::string value = to_text(trait, *measurement.value);
  const std::string interval = to_text(trait, measurement.interval);
  return {name_of(trait), value,
          interval == value && !magnitude(*measurement.value) ? "" : interval};
}

std::string host_text(const HostRecord& host) {
  Words facts;
  for (const char* key : {"model", "firmware", "driver"}) {
    if (host.facts.contains(key)) facts.push_back(fmt::format("{} {}", key, host.facts.at(key)));
  }
  Words changes;
  for (const auto& [name, change] : host.counter_changes)
    changes.push_back(fmt::format("{} {:+}", name, change));
  return (facts.empty() ? "" : fmt::format("  Its host says: {}.\n", join(facts, ", "))) +
         (changes.empty() ? "" : fmt::format("  Its counters: {}.\n", join(changes, ", ")));
}

/// One table for a plain bench, and one for each device where names or hosts tell them apart.
std::string tables(const Survey& survey, const Words& heads,
                   const std::function<std::vector<Words>(const DeviceRecord&)>& rows_of) {
  const bool apart = survey.has_names() ||
                     !std::ranges::all_of(survey.devices, &HostRecord::empty, &DeviceRecord::host);
  Words parts;
  std::vector<Words> rows{heads};
  for (const DeviceRecord& device : survey.devices) {
    std::ranges::copy(rows_of(device), std::back_inserter(rows));
    if (!apart) continue;
    parts.push_back(fmt::format("The {}:\n{}{}", device.id.title(),
                                rows.size() > 1 ? table(rows) : "", host_text(device.host)));
    rows.resize(1);
  }
  if (!apart) return rows.size() > 1 ? table(rows) : "";
  return join(parts, "\n");
}

std::string title_of(const Finding& finding) {
  return rocelab::title_of(finding.name, finding.device);
}

std::string cause_text(const Finding& finding, const Assessment& assessment) {
  if (!finding.trait || !finding.expectation || finding.standing == Standing::wedged)
    return fmt::format("\n  {}: {}.\n", title_of(finding), finding.detail);
  const Declaration& declared = declaration(*finding.trait);
  const Measurement& measurement = assessment.measurement(finding);
  std::string text =
      fmt::format("\n  {} is {}, where {} is expected.\n    It is {}.\n", title_of(finding),
                  value_text(declared.trait, measurement),
                  to_text(declared.trait, finding.expectation->range), declared.meaning);
  if (const std::optional<std::string>& source = finding.expectation->limit_source)
    text += fmt::format("    The limit's source: {}.\n", *source);
  if (!measurement.evidence.empty())
    text += fmt::format("    Seen: {}.\n", evidence_text(measurement.evidence, declared.role));
  return text;
}

/// Each failure, but only the first sign of each wedged device.
std::string causes_text(const Assessment& assessment) {
  std::string text;
  std::vector<std::optional<DeviceId>> wedged;
  for (const Finding& finding : assessment.findings) {
    if (!finding.fails()) continue;
    if (finding.standing == Standing::wedged) {
      if (std::ranges::count(wedged, finding.device) > 0) continue;
      wedged.push_back(finding.device);
    }
    text += cause_text(finding, assessment);
  }
  return text;
}

std::string headline(const Assessment& assessment) {
  Words culprits;
  Words undecided;
  for (const Finding& finding : assessment.findings) {
    const std::string culprit = finding.device ? "the " + finding.device->title() : "a scenario";
    if (finding.fails() && std::ranges::count(culprits, culprit) == 0) culprits.push_back(culprit);
    if (finding.counts_as(Standing::undecided)) undecided.push_back(title_of(finding));
  }
  if (!culprits.empty()) return fmt::format("Verdict: fault in {}.\n", join(culprits, " and "));
  if (assessment.verdict() == Verdict::healthy) {
    const bool waived = std::ranges::any_of(
        assessment.findings, [](const Finding& finding) { return finding.waiver.has_value(); });
    return fmt::format("Verdict: healthy. Nothing deviates from what is expected{}.\n",
                       waived ? ", but for what is waived" : "");
  }
  if (assessment.survey.interruption)
    return "Verdict: inconclusive. Nothing deviates so far, but the run was cut short.\n";
  const auto is_expected = [](const Finding& finding) { return finding.expectation.has_value(); };
  if (undecided.empty() && std::ranges::any_of(assessment.findings, is_expected))
    return "Verdict: inconclusive. Nothing could be judged; the table gives each reason.\n";
  if (undecided.empty())
    return "Verdict: inconclusive. Nothing is expected of these traits; add an [expect] table.\n";
  return fmt::format(
      "Verdict: inconclusive. Nothing deviates, but {} could not be measured closely enough.\n",
      join(undecided, ", "));
}

std::string mark_of(const Finding& finding) {
  if (finding.waiver) return "waived";
  if (finding.unblamed) return "deviates";
  return std::array{"", "ok", "FAULT", "undecided", "WEDGED"}.at(
      static_cast<std::size_t>(finding.standing));
}

std::string judged_tables(const Assessment& assessment) {
  const auto rows_of = [&](const DeviceRecord& device) {
    std::vector<Words> rows;
    for (const Finding& finding : assessment.findings) {
      if (!finding.trait || finding.device != device.id) continue;
      const Measurement& measurement = assessment.measurement(finding);
      Words& row = rows.emplace_back(row_of(*finding.trait, measurement));
      if (!measurement.value && !finding.expectation && finding.standing != Standing::unjudged)
        row.back() = fmt::format("{}: {}", mark_of(finding), finding.detail);
      if (!measurement.value) continue;
      row.push_back(finding.expectation ? to_text(*finding.trait, finding.expectation->range)
                                        : "any");
      row.push_back(mark_of(finding));
    }
    return rows;
  };
  return tables(assessment.survey, {"trait", "measured", "interval", "expected", ""}, rows_of);
}

std::string scenario_table(const Assessment& assessment) {
  std::vector<Words> rows{{"scenario", "", "found"}};
  for (const Finding& finding : assessment.findings) {
    if (!finding.trait) rows.push_back({title_of(finding), mark_of(finding), finding.detail});
  }
  return rows.size() > 1 ? "\n" + table(rows) : "";
}

std::string tally(const Qualification& qualification) {
  const auto count = [&](auto test) { return std::ranges::count_if(qualification.findings, test); };
  const auto that_are = [&](Standing standing) {
    return count([&](const Finding& finding) { return finding.counts_as(standing); });
  };
  return fmt::format("Against {}{}: {} passed, {} failed, {} undecided, {} waived, {} skipped.\n",
                     qualification.against, qualification.quick ? ", in the quick subset" : "",
                     that_are(Standing::acceptable), count(&Finding::fails),
                     that_are(Standing::undecided),
                     count([](const Finding& finding) { return finding.waiver.has_value(); }),
                     that_are(Standing::unjudged));
}

}  // namespace

std::string to_text(const Survey& survey, const Provenance& provenance) {
  const auto rows_of = [](const DeviceRecord& device) {
    std::vector<Words> rows;
    for (const auto& [trait, measurement] : device.traits)
      rows.push_back(row_of(trait, measurement));
    return rows;
  };
  return printable(tables(survey, {"trait", "measured", "interval"}, rows_of) + footer(provenance));
}

std::string to_text(const Localization& localization, const Provenance& provenance,
                    const std::string& background) {
  if (const std::optional<Explanation>& explanation = localization.explanation)
    return printable(summary_of(*explanation, localization) + accepted_text(localization) +
                     background + "\n" + judged_tables(localization) + footer(provenance));
  std::string text = headline(localization) + coverage_text(coverage_of(localization)) +
                     causes_text(localization) + accepted_text(localization) + background + "\n" +
                     judged_tables(localization);
  for (const Role role : all_roles) {
    if (localization.survey.names(role).empty())
      text += fmt::format("  The {} is not on the bench, and was not tested.\n", name_of(role));
  }
  return printable(text + footer(provenance));
}

std::string to_text(const Qualification& qualification, const Provenance& provenance) {
  std::string remarks;
  for (const Finding& finding : qualification.findings) {
    if (finding.waiver)
      remarks += fmt::format("  {} is waived: {}\n", title_of(finding), *finding.waiver);
  }
  for (const std::string& note : qualification.notes) remarks += fmt::format("  {}\n", note);
  const std::string traits = judged_tables(qualification);
  return printable(headline(qualification) + tally(qualification) +
                   coverage_text(coverage_of(qualification)) + causes_text(qualification) +
                   accepted_text(qualification) + (traits.empty() ? "" : "\n") + traits +
                   scenario_table(qualification) + (remarks.empty() ? "" : "\n") + remarks +
                   footer(provenance));
}

}  // namespace rocelab
