#include <algorithm>

#include "cli/dry_run.hpp"
#include "cli/surveying.hpp"

namespace rocelab::cli {
namespace {

/// What cannot be reached from a bench is no failure, unless it was asked for by name or is all
/// that was asked of a device.
bool is_settled(const DeviceRecord& device, const Selection& selection) {
  bool any_answer = false;
  for (const auto& [trait, measurement] : device.traits) {
    const bool named = selection.names(name_of(trait));
    if (measurement.value || measurement.lacks_for(Absence::hidden)) {
      any_answer = any_answer || measurement.value || named;
    } else if (named || !measurement.lacks_for(Absence::unreachable)) {
      return false;
    }
  }
  return any_answer;
}

Status run_probe(Invocation& invocation) {
  const Bench bench = read_bench(invocation.operands().front());
  Campaign campaign{.subjects = subjects_of(bench, invocation)};
  const Selection selection(invocation, bench, campaign);
  selection.narrow(campaign);
  BenchTestbed testbed = invocation.testbed(bench);
  Surveyor surveyor(campaign, testbed, invocation);
  if (invocation.flag("dry-run")) return report_dry_run(campaign, testbed, {}, invocation);

  const Survey found = surveyor.survey();
  require_some_value(found);
  invocation.report(found);
  surveyor.conclude(found);

  const auto settled = [&](const DeviceRecord& device) { return is_settled(device, selection); };
  return !found.interruption && std::ranges::all_of(found.devices, settled) ? Status::done
                                                                            : Status::inconclusive;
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
