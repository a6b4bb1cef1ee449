#include "workflows/reproduce/command/reproduction_document.hpp"

#include "workflows/analysis/command/analysis_document.hpp"

namespace rocelab {
namespace {

using analysis::FindingKind;

std::string count_and_delay(const analysis::Analysis& analysis, FindingKind kind) {
  const analysis::Finding sum = analysis.sum_of(kind);
  const std::optional<Duration> delay = sum.recovery_time();
  return std::to_string(sum.count) + (delay ? ", after " + to_text(*delay) : "");
}

std::string reproduction_headline(const ReproducedCapture& capture) {
  const reproduce::Reproduction& found = capture.reproduction;
  const char* const where = capture.on_bench ? "on the bench" : "on the reference devices";
  if (found.mismatch) {
    return fmt::format("The symptom did not come back {}: {}.{}", where, *found.mismatch,
                       capture.on_bench ? "" : " Give --bench with the devices in question.");
  }
  if (found.similarity.reproduced.empty() && found.similarity.missing.empty())
    return fmt::format("The capture has no finding. Its traffic was played {}.", where);
  return fmt::format("The symptom came back {}.", where);
}

}  // namespace

Table capture_against_run(const ReproducedCapture& capture) {
  const reproduce::Reproduction& found = capture.reproduction;
  Table table{{"", "In the capture", "In the run"}};
  for (const auto* const kinds : {&found.similarity.reproduced, &found.similarity.missing}) {
    for (const FindingKind kind : *kinds) {
      // A finding about performance counts as reproduced if the rates match, even if the run lacks
      // it.
      const bool implied =
          kinds == &found.similarity.reproduced && !found.full_run.analysis.has(kind);
      table.add(
          {name_of(kind), count_and_delay(capture.analysis, kind),
           implied ? "by its rates and counts" : count_and_delay(found.full_run.analysis, kind)});
    }
  }
  table.add({"retransmitted", std::to_string(capture.analysis.totals.retransmitted),
             std::to_string(found.full_run.analysis.totals.retransmitted)});
  table.add({"goodput", to_text(found.captured_goodput), to_text(found.played_goodput)});
  return table;
}

Json reproduction_json(const ReproducedCapture& capture, std::uint64_t seed) {
  const reproduce::Reproduction& found = capture.reproduction;
  return {{"reproduced", !found.mismatch},
          {"reason", or_null(found.mismatch)},
          {"came_back", names_of(found.similarity.reproduced)},
          {"missing", names_of(found.similarity.missing)},
          {"scenario", or_null(capture.path)},
          {"scenario_text", found.text},
          {"qps", found.draft.qps.size()},
          {"events", found.draft.events.size()},
          {"before_shrinking", {{"qps", found.qps}, {"events", found.events}}},
          {"runs", found.runs},
          {"run_seed", seed + found.seed_offset},
          {"goodput_bps",
           {{"capture", found.captured_goodput.bits_per_second},
            {"run", found.played_goodput.bits_per_second}}},
          {"findings", findings_json(capture.analysis)},
          {"run_findings", findings_json(found.last_run.analysis)},
          {"warnings", capture.analysis.warnings}};
}

Document document_of(const ReproducedCapture& capture, Provenance provenance) {
  const reproduce::Reproduction& found = capture.reproduction;
  Document document{.headline = reproduction_headline(capture),
                    .tone = found.mismatch ? Tone::warning : Tone::good,
                    .json = reproduction_json(capture, provenance.seed),
                    .charts = capture.charts};
  document.section().table(capture_against_run(capture));
  const bool shrunk =
      found.draft.qps.size() < found.qps || found.draft.events.size() < found.events;
  document.section().paragraph(
      "{} has QPs: {}; events: {}.{}", capture.path.value_or("The scenario"),
      found.draft.qps.size(), found.draft.events.size(),
      shrunk ? fmt::format(" Before shrinking it had {} and {}.", found.qps, found.events) : "");
  add_warnings(document, capture.analysis);
  // The text gives the seed of the run that matched, so that the reader can repeat that run.
  provenance.seed += found.seed_offset;
  add_provenance(document, provenance);
  return document;
}

}  // namespace rocelab
