#include "workflows/diagnosis/command/assessment_document.hpp"

#include <algorithm>

#include "workflows/probe/survey_document.hpp"

namespace rocelab {
namespace {

/// Describes the first behaviour that leaves a trait undecided because no trait value describes it,
/// such as selective repeat. Empty if there is none.
std::optional<std::string> uncovered_behaviour(const Assessment& assessment) {
  for (const Finding& finding : assessment.findings) {
    if (!finding.trait || !finding.expectation || !finding.counts_as(Standing::undecided)) continue;
    const Measurement& measurement = assessment.measurement(finding);
    if (measurement.is_absent(Absence::unknown_behaviour))
      return fmt::format("The expected values of {} do not cover what was seen: {}.",
                         title_of(finding), measurement.reason);
  }
  return {};
}

std::string verdict_headline(const Assessment& assessment) {
  Words culprits;
  Words undecided;
  for (const Finding& finding : assessment.findings) {
    const std::string culprit = finding.device ? "the " + finding.device->title() : "a scenario";
    if (finding.fails() && !has(culprits, culprit)) culprits.push_back(culprit);
    if (finding.counts_as(Standing::undecided)) undecided.push_back(title_of(finding));
  }
  if (!culprits.empty()) return fmt::format("Verdict: fault in {}.", join(culprits, " and "));
  if (assessment.verdict() == Verdict::healthy) {
    const bool waived = std::ranges::any_of(
        assessment.findings, [](const Finding& finding) { return finding.waiver.has_value(); });
    return fmt::format("Verdict: healthy. Nothing deviates from what is expected{}.",
                       waived ? ", apart from what is waived" : "");
  }
  if (assessment.survey.interruption)
    return "Verdict: inconclusive. Nothing deviates so far, but the run was cut short.";
  if (const std::optional<std::string> behaviour = uncovered_behaviour(assessment))
    return "Verdict: inconclusive. " + *behaviour;
  const auto has_expectation = [](const Finding& one) { return one.expectation.has_value(); };
  if (undecided.empty() && std::ranges::any_of(assessment.findings, has_expectation))
    return "Verdict: inconclusive. Nothing could be judged; the table gives each reason.";
  if (undecided.empty())
    return "Verdict: inconclusive. Nothing is expected of these traits; add an [expect] table.";
  return fmt::format("Verdict: inconclusive. Nothing deviates, but {} could not be judged.",
                     join(undecided, ", "));
}

void add_failure(Document& document, const Finding& finding, const Assessment& assessment) {
  if (!finding.trait || !finding.expectation || finding.standing == Standing::wedged) {
    document.item("{}: {}.", title_of(finding), finding.detail);
    return;
  }
  const Declaration& declared = declaration(*finding.trait);
  const Measurement& measurement = assessment.measurement(finding);
  document.item("{} is {}, where {} is expected.", title_of(finding),
                value_text(declared, measurement), to_text(declared, finding.expectation->range));
  document.note("It is {}.", declared.meaning);
  if (const std::optional<std::string>& source = finding.expectation->limit_source)
    document.note("The limit's source: {}.", *source);
  add_evidence(document, title_of(finding), measurement, declared.role);
}

Words judged_cells(const Finding& finding, Trait trait, const Measurement& measurement) {
  Words cells = measurement_cells(trait, measurement);
  if (measurement.value) {
    cells.push_back(finding.expectation ? to_text(trait, finding.expectation->range) : "any");
    cells.push_back(mark_of(finding));
  } else if (!finding.expectation && finding.standing != Standing::unjudged) {
    cells.back() = fmt::format("{}: {}", mark_of(finding), finding.detail);
  }
  return cells;
}

}  // namespace

std::string name_of(Verdict verdict) {
  // These are in the order of Verdict.
  constexpr std::array names{"healthy", "fault", "inconclusive", "interaction"};
  return names.at(static_cast<std::size_t>(verdict));
}

Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::healthy) return Tone::good;
  return verdict == Verdict::inconclusive ? Tone::warning : Tone::bad;
}

Tone tone_of(const Finding& finding) {
  if (finding.waiver || finding.unblamed) return Tone::warning;
  // These are in the order of Standing.
  constexpr std::array tones{Tone::plain, Tone::good, Tone::bad, Tone::warning, Tone::bad};
  return tones.at(static_cast<std::size_t>(finding.standing));
}

std::string mark_of(const Finding& finding) {
  if (finding.waiver) return "waived";
  if (finding.unblamed) return "deviates";
  // These are in the order of Standing.
  return std::array{"", "ok", "FAULT", "undecided", "WEDGED"}.at(
      static_cast<std::size_t>(finding.standing));
}

std::string title_of(const Finding& finding) { return title_of(finding.name, finding.device); }

Document verdict_document(const Assessment& assessment) {
  return {.headline = verdict_headline(assessment), .tone = tone_of(assessment.verdict())};
}

void add_evidence(Document& document, const std::string& title, const Measurement& measurement,
                  Role device) {
  if (measurement.evidence.empty()) return;
  document.note("Seen: {}.", evidence_text(measurement.evidence, device));
  document.charts.emplace_back(evidence_chart(title, measurement.evidence, device));
}

void add_problems(Document& document, const Assessment& assessment) {
  // A wedged device fails every later check too, so only its first failure is shown.
  std::vector<std::optional<DeviceId>> shown_wedged;
  for (const Finding& finding : assessment.findings) {
    if (!finding.fails()) continue;
    if (finding.standing == Standing::wedged) {
      if (std::ranges::count(shown_wedged, finding.device) > 0) continue;
      shown_wedged.push_back(finding.device);
    }
    add_failure(document.section(), finding, assessment);
  }
  if (assessment.verdict() != Verdict::inconclusive || assessment.survey.interruption) return;
  document.section();
  for (const Finding& finding : assessment.findings) {
    if (finding.counts_as(Standing::undecided))
      document.item("{}: {}.", title_of(finding), finding.detail);
  }
}

void add_judged_traits(Document& document, const Assessment& assessment) {
  const auto add_device = [&](const DeviceRecord& device, Table& table) {
    Bars ratios =
        ratio_chart(title_of("Measured against expected", device.id), "the nearest expected value");
    Profile expected;
    for (const Finding& finding : assessment.findings) {
      if (!finding.trait || finding.device != device.id) continue;
      const Measurement& measurement = assessment.measurement(finding);
      table.add(judged_cells(finding, *finding.trait, measurement), tone_of(finding));
      if (!finding.expectation || !measurement.value) continue;
      expected.emplace(*finding.trait, *finding.expectation);
      const auto& [low, high] = finding.expectation->range;
      add_ratio(ratios, finding.name, measurement, std::clamp(*measurement.value, low, high),
                tone_of(finding));
    }
    document.charts.emplace_back(std::move(ratios));
    add_curve_charts(document.charts, device, expected);
  };
  const Table table{.head = {"trait", "measured", "interval", "expected", ""}, .status_column = 4};
  add_device_tables(document, assessment.survey, table, add_device);
}

}  // namespace rocelab
