#include <algorithm>

#include "workflows/commands.hpp"
#include "workflows/probe/survey_document.hpp"
#include "workflows/probe/survey_runner.hpp"

namespace rocelab::cli {
namespace {

/// Whether the probe answered what was asked about this device. A trait that the bench cannot reach
/// is a failure only if the user named it, or if nothing else was measured.
bool is_answered(const DeviceRecord& device, const Selection& selection) {
  bool any_answer = false;
  for (const auto& [trait, measurement] : device.traits) {
    const bool named = selection.is_named(name_of(trait));
    if (measurement.value || measurement.is_absent(Absence::hidden)) {
      any_answer = any_answer || measurement.value || named;
    } else if (named || !measurement.is_absent(Absence::unreachable)) {
      return false;
    }
  }
  return any_answer;
}

Status run_probe(Invocation& invocation) {
  TesterContext tester(invocation);
  const Bench bench = read_bench(invocation.operands().front());
  Campaign campaign{.subjects = subjects_of(bench, invocation)};
  const Selection selection(invocation, bench, campaign);
  selection.narrow(campaign);
  BenchTestbed testbed = tester.testbed(bench);
  SurveyRunner runner(campaign, testbed, tester);
  if (invocation.flag("dry-run")) return report_dry_run(campaign, testbed, {}, tester);

  const Survey found = runner.survey();
  require_some_value(found);
  Document document = document_of(found);
  const auto answered = [&](const DeviceRecord& device) { return is_answered(device, selection); };
  if (found.interruption || !std::ranges::all_of(found.devices, answered))
    document.tone = Tone::warning;
  return runner.publish(std::move(document), found);
}

}  // namespace

Command probe_command() {
  return {.name = "probe",
          .operands = "BENCH [ROLE | TRAIT]...",
          .first_operand = "a bench file",
          .takes_more_operands = true,
          .summary = "Measures the traits of a bench's devices; all of them by default.",
          .example = "rocelab probe examples/healthy.toml receiver sender.recovery",
          .flags = survey_flags(),
          .run = run_probe};
}

}  // namespace rocelab::cli
