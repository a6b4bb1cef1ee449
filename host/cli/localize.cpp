#include "cli/invocation.hpp"
#include "probes/probe.hpp"

namespace rocelab::cli {
namespace {

Status run(Invocation& invocation) {
  const Bench bench = read_bench(invocation.operands().front());
  BenchTestbed testbed = invocation.testbed(bench);
  const Fingerprint fingerprint = probe_with_progress(testbed, all_traits(testbed), bench);
  const Diagnosis diagnosis = diagnose(fingerprint, bench.expected);
  invocation.report(Localization{fingerprint, bench.expected, diagnosis});
  switch (diagnosis.verdict) {
    case Verdict::healthy: return Status::done;
    case Verdict::fault: return Status::fault;
    case Verdict::inconclusive: break;
  }
  return Status::inconclusive;
}

}  // namespace

Command localize_command() {
  return {.name = "localize",
          .operands = "BENCH",
          .first_operand = "a bench file",
          .summary = "Names the role and the trait at fault.",
          .example = "rocelab localize examples/slow-cnp.toml",
          .run = run};
}

}  // namespace rocelab::cli
