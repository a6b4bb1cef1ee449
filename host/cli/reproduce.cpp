#include "cli/repeating.hpp"
#include "cli/stored_files.hpp"

namespace rocelab::cli {
namespace {

Status run_reproduce(Invocation& invocation) {
  std::optional<Bench> bench;
  if (const std::optional<std::string> bench_path = invocation.flag("bench"))
    bench = read_bench(*bench_path);
  for (const std::string& capture : invocation.operands()) FileGuard::note_input(capture);
  ScenarioOutput output(invocation);
  const Engine engine = invocation.engine_for(bench.value_or(Bench{.engine = Engine::model}));
  invocation.open_result(engine_names()[static_cast<std::size_t>(engine)]);

  Repeat repeat = repeat_capture(invocation.operands(), bench, invocation);
  if (bench && !invocation.flag("no-shrink") && !repeat.reproduction.failing)
    shrink(repeat, *bench, invocation);
  repeat.reproduction.text = output.save(repeat.reproduction.text);
  repeat.path = output.path();
  if (repeat.reproduction.draft.play == Play::none) invocation.name_engine("model");
  invocation.report(repeat);
  return repeat.reproduction.failing ? Status::inconclusive : Status::done;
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
