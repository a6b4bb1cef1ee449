#include "cli/surveying.hpp"

namespace rocelab::cli {
namespace {

Status run(Invocation& invocation) {
  const Bench bench = read_bench(invocation.operands().front());
  const Campaign campaign{.subjects = subjects_of(bench, invocation)};
  // A baseline that lacks a device is refused before the work.
  for (const Subject& subject : campaign.subjects) bench.expected({subject.id.role, subject.index});
  BenchTestbed testbed = invocation.testbed(bench);
  Localization localization;
  localization.survey = survey(campaign, testbed, invocation);
  require_some_value(localization.survey);
  localization.findings = judge_subjects(campaign.subjects, localization.survey, bench);
  invocation.report(localization);
  conclude(localization.survey, invocation);
  return status_of(localization.verdict());
}

}  // namespace

Command localize_command() {
  return {.name = "localize",
          .operands = "BENCH",
          .first_operand = "a bench file",
          .summary = "Names the role and the trait at fault.",
          .example = "rocelab localize examples/slow-cnp.toml",
          .flags = survey_flags(),
          .run = run};
}

}  // namespace rocelab::cli
