#include "cli/repeating.hpp"
#include "report/capture.hpp"
#include "report/table.hpp"

namespace rocelab::cli {
namespace {

Status run_analyze(Invocation& invocation) {
  invocation.open_result("");
  const analysis::Analysis found = analyze_captures(invocation.operands(), invocation);
  // The text has them in it.
  for (const std::string& warning : invocation.flag("json") ? found.warnings : Words())
    fmt::print(stderr, "rocelab: warning: {}\n", printable(warning));
  const bool wants_json = invocation.flag("json") || invocation.flag("out");
  invocation.publish(to_text(found), wants_json ? to_json(found) : "");
  return found.findings.empty() ? Status::done : Status::fault;
}

}  // namespace

Command analyze_command() {
  return {.name = "analyze",
          .operands = "CAPTURE...",
          .first_operand = "a capture, or - for standard input",
          .takes_more_operands = true,
          .summary = "Says what a capture shows.",
          .example = "rocelab analyze incident.pcapng.gz",
          .run = run_analyze};
}

}  // namespace rocelab::cli
