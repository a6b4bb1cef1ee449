#include "report/reproduction.hpp"

#include "report/capture.hpp"
#include "report/capture_json.hpp"
#include "report/table.hpp"

namespace rocelab {
namespace {

using analysis::Kind;

Words names_of(const std::vector<Kind>& kinds) {
  Words names;
  for (const Kind kind : kinds) names.push_back(name_of(kind));
  return names;
}

std::string tally_of(const analysis::Analysis& analysis, Kind kind) {
  const analysis::Finding sum = analysis.sum_of(kind);
  const std::optional<Duration> delay = sum.delay.mean();
  return std::to_string(sum.count) +
         (delay ? ", after " + to_text(*delay + sum.nak_delay.mean().value_or(Duration())) : "");
}

std::string side_by_side(const Repeat& repeat) {
  const reproduce::Reproduction& found = repeat.reproduction;
  std::vector<Words> rows{{"", "In the capture", "In the run"}};
  for (const auto* const kinds : {&found.likeness.back, &found.likeness.missing}) {
    for (const Kind kind : *kinds) {
      const bool implied = kinds == &found.likeness.back && !found.whole.seen.has(kind);
      rows.push_back({name_of(kind), tally_of(repeat.capture, kind),
                      implied ? "by its rates and counts" : tally_of(found.whole.seen, kind)});
    }
  }
  rows.push_back({"resent", std::to_string(repeat.capture.totals.retransmitted),
                  std::to_string(found.whole.seen.totals.retransmitted)});
  rows.push_back({"goodput", to_text(found.captured_goodput), to_text(found.played_goodput)});
  return table(rows);
}

bool has_symptom(const reproduce::Reproduction& found) {
  return !found.likeness.back.empty() || !found.likeness.missing.empty();
}

Json json_of(const Repeat& repeat, const Provenance& provenance) {
  const reproduce::Reproduction& found = repeat.reproduction;
  return {{"reproduced", !found.failing},
          {"reason", or_null(found.failing)},
          {"came_back", names_of(found.likeness.back)},
          {"missing", names_of(found.likeness.missing)},
          {"scenario", or_null(repeat.path)},
          {"scenario_text", found.text},
          {"qps", found.draft.strands.size()},
          {"events", found.draft.cues.size()},
          {"before_shrinking", {{"qps", found.qps}, {"events", found.events}}},
          {"runs", found.runs},
          {"run_seed", provenance.seed + found.draw},
          {"goodput_bps",
           {{"capture", found.captured_goodput.bits_per_second},
            {"run", found.played_goodput.bits_per_second}}},
          {"findings", findings_json(repeat.capture)},
          {"run_findings", findings_json(found.last.seen)},
          {"warnings", repeat.capture.warnings}};
}

std::string warnings_of(const Repeat& repeat) {
  std::string text;
  for (const std::string& warning : repeat.capture.warnings)
    text += fmt::format("Warning: {}\n", printable(warning));
  return text;
}

}  // namespace

std::string to_text(const Repeat& repeat, const Provenance& provenance) {
  const reproduce::Reproduction& found = repeat.reproduction;
  const char* const where = repeat.on_bench ? "on the bench" : "on the reference devices";
  const std::string headline =
      found.failing
          ? fmt::format("The symptom did not come back {}: {}.{}", where, *found.failing,
                        repeat.on_bench ? "" : " Give --bench with the devices in question.")
      : has_symptom(found)
          ? fmt::format("The symptom came back {}.", where)
          : fmt::format("The capture has no finding. Its traffic was played {}.", where);
  const bool shrunk =
      found.draft.strands.size() < found.qps || found.draft.cues.size() < found.events;
  return fmt::format(
      "{}\n\n{}\n{} has QPs: {}; events: {}.{}\n{}{}", headline, side_by_side(repeat),
      printable(repeat.path.value_or("The scenario")), found.draft.strands.size(),
      found.draft.cues.size(),
      shrunk ? fmt::format(" Before shrinking it had {} and {}.", found.qps, found.events) : "",
      warnings_of(repeat),
      footer({provenance.engine, provenance.seed + found.draw, provenance.exactness,
              provenance.in_place_reason}));
}

std::string to_json(const Repeat& repeat, const Provenance& provenance) {
  Json json = header(provenance);
  json.update(json_of(repeat, provenance));
  return dump(json);
}

std::string to_text(const Localization& localization, const Repeat& repeat,
                    const Provenance& provenance) {
  const std::string findings = findings_text(repeat.capture, false);
  return to_text(localization, provenance,
                 fmt::format("\n{}\n{}\nIts scenario, played on the bench:\n{}{}",
                             findings.empty() ? "The capture has no finding of its own."
                                              : "The capture shows:",
                             findings, side_by_side(repeat), warnings_of(repeat)));
}

std::string to_json(const Localization& localization, const Repeat& repeat,
                    const Provenance& provenance) {
  Json json = Json::parse(to_json(localization, provenance));
  json["capture"] = json_of(repeat, provenance);
  return dump(json);
}

}  // namespace rocelab
