#include "common/command/scenario_output.hpp"
#include "workflows/commands.hpp"
#include "workflows/reproduce/command/capture_replay.hpp"

namespace rocelab::cli {
namespace {

Status run_reproduce(Invocation& invocation) {
  std::optional<Bench> bench;
  if (const std::optional<std::string> bench_path = invocation.flag("bench"))
    bench = read_bench(*bench_path);
  for (const std::string& capture : invocation.operands()) FileGuard::note_input(capture);
  ScenarioOutput output(invocation);
  invocation.open_result();
  TesterContext tester(invocation);
  tester.record_engine(tester.engine_for(bench.value_or(Bench{.engine = Engine::model})));

  ReproducedCapture capture = reproduce_capture(invocation.operands(), bench, tester);
  reproduce::Reproduction& found = capture.reproduction;
  if (bench && !invocation.flag("no-shrink") && !found.mismatch)
    reproduce::shrink(found, capture.analysis, runner_on(*bench, tester));
  found.text = output.save(found.text);
  capture.path = output.path();
  if (found.draft.play == Play::none) tester.record_engine(Engine::model);
  return tester.publish(document_of(capture, tester.provenance()));
}

}  // namespace

Command reproduce_command() {
  return {.name = "reproduce",
          .operands = "CAPTURE... -o SCENARIO",
          .first_operand = "a capture",
          .takes_more_operands = true,
          .summary = "Writes a scenario that repeats a capture, and runs it.",
          .example = "rocelab reproduce incident.pcap -o incident.toml --bench bench.toml",
          .flags = {{"output", "SCENARIO", "the file to write", 'o'},
                    {"bench", "BENCH", "fit the scenario to these devices, and shrink it"},
                    {"no-shrink", "", "keep all the flows and events"},
                    play_flag()},
          .run = run_reproduce};
}

}  // namespace rocelab::cli
