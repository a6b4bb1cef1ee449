#include "scenario/run.hpp"

#include "base/interrupt.hpp"
#include "capture/pcap.hpp"
#include "cli/invocation.hpp"
#include "report/page/sketch.hpp"

namespace rocelab::cli {
namespace {

Status run_on_bench(Invocation& invocation) {
  const Scenario scenario = read_scenario(Setting::read(invocation.operands().front()));
  const std::optional<std::string> bench_path = invocation.flag("bench");
  Bench bench = bench_path ? read_bench(*bench_path) : Bench();
  // With no tester on the wire, all is the software engine's.
  invocation.use_engine(bench.engine = scenario.play == Play::none ? Engine::model
                                                                   : invocation.engine_for(bench));

  if (invocation.flag("dry-run")) {
    const BenchTestbed testbed = invocation.testbed(bench);
    Plan plan = make_plan(scenario, testbed);
    if (const std::optional<std::string> refusal = testbed.missing_max_rate())
      plan.notes.push_back("Without --dry-run this would be refused. " + *refusal);
    invocation.report(plan);
    return Status::done;
  }

  // --tap may name a file in the folder of --out, which must then be made first.
  const std::optional<std::string> default_tap = invocation.out_path("tap.pcap");
  const std::optional<std::string> tap_path =
      invocation.flag("tap") ? invocation.flag("tap") : default_tap;
  const bool on_card = bench.engine == Engine::xrt;
  if (on_card && invocation.flag("tap") && bench_path) {
    throw InputError(
        "--tap: a card's cable has no tap; capture on the far end, or use --engine rtl");
  }
  std::optional<PcapWriter> capture;
  Sketch sketch;
  sim::Tap::Sink tap;
  if (tap_path && !on_card && (invocation.flag("tap") || !bench.runs_on_physical_nic()))
    tap = [&sketch, draws = invocation.wants_page(), &file = capture.emplace(*tap_path)](
              Time time, Octets frame) {
      file.write(time, frame);
      // A tap may be flushed by a destructor, so it cannot throw.
      if (file.has_failed()) interrupt();
      if (draws)
        sketch.add({std::chrono::round<std::chrono::nanoseconds>(time.time_since_epoch()), frame,
                    static_cast<std::uint32_t>(frame.size())});
    };

  BenchTestbed testbed = invocation.testbed(bench, tap);
  const Plan plan = make_plan(scenario, testbed);
  if (!plan.rerouting.set.empty()) fmt::print(stderr, "{}", to_text(plan.rerouting));
  require_orderly_stop();
  RunResult result;
  try {
    result = run_plan(scenario, plan, *testbed.cable(plan.cabling), testbed.seed());
  } catch (const CutShort& cut) {
    result = cut.partial();
  }
  if (capture) capture->commit();
  if (is_interrupted()) fmt::print(stderr, "rocelab: interrupted\nThe result may be partial.\n");
  invocation.illustrate(sketch.pictures());
  invocation.report(result);
  switch (result.outcome) {
    case Outcome::complete: return Status::done;
    case Outcome::incomplete:
    case Outcome::failed: return Status::fault;
    case Outcome::not_met:
    case Outcome::invalid: break;
  }
  return Status::inconclusive;
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .operands = "SCENARIO",
      .first_operand = "a scenario file",
      .summary = "Plays one scenario.",
      .example = "rocelab run examples/one-loss.toml --tap loss.pcap",
      .flags = {{"bench", "BENCH", "the devices to play against; reference devices by default"},
                {"dry-run", "", "list the commands, the traffic and the time, and send nothing"},
                {"tap", "FILE", "write every frame on the tester's cable as a nanosecond pcap"}},
      .run = run_on_bench};
}

}  // namespace rocelab::cli
