#include "cli/invocation.hpp"

namespace rocelab::cli {
namespace {

Status run_compare(Invocation& invocation) {
  const Words& paths = invocation.operands();
  if (paths.size() != 2)
    throw InputError("compare takes two files, and has {}; see rocelab compare --help",
                     paths.size());
  const Survey first = read_survey(paths[0]);
  Comparison comparison = compare(first, read_survey(paths[1]));
  comparison.paths = {paths[0], paths[1]};
  invocation.open_result("");
  invocation.publish(to_text(comparison), to_json(comparison));
  if (comparison.overall() == Relation::same) return Status::done;
  return comparison.overall() == Relation::differs ? Status::fault : Status::inconclusive;
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .operands = "A B",
          .first_operand = "two fingerprints",
          .takes_more_operands = true,
          .summary = "Shows where two fingerprints or results differ.",
          .example = "rocelab compare old.json new.json",
          .run = run_compare};
}

}  // namespace rocelab::cli
