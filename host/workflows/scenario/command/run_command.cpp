#include "common/interrupt.hpp"
#include "wire/capture/pcap.hpp"
#include "workflows/analysis/command/frame_charts.hpp"
#include "workflows/commands.hpp"
#include "workflows/common/tester_context.hpp"
#include "workflows/scenario/command/run_document.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab::cli {
namespace {

Status run_on_bench(Invocation& invocation) {
  TesterContext tester(invocation);
  const Scenario scenario = read_scenario(Setting::read(invocation.operands().front()));
  const std::optional<std::string> bench_path = invocation.flag("bench");
  Bench bench = bench_path ? read_bench(*bench_path) : Bench();
  // If the tester plays no role, only simulated devices take part, and no other engine applies.
  if (scenario.play == Play::none) tester.override_engine(Engine::model);
  bench.engine = tester.engine_for(bench);

  if (invocation.flag("dry-run")) {
    const BenchTestbed testbed = tester.testbed(bench);
    Plan plan = make_plan(scenario, testbed);
    if (const std::optional<std::string> refusal = testbed.missing_max_rate())
      plan.notes.push_back("Without --dry-run this would be refused. " + *refusal);
    return tester.publish(document_of(plan, tester.provenance().engine));
  }

  // --tap may name a file in the folder of --out, which must then be made first.
  const std::optional<std::string> default_tap = invocation.out_path("tap.pcap");
  const std::optional<std::string> tap_path =
      invocation.flag("tap") ? invocation.flag("tap") : default_tap;
  if (!bench.can_tap() && invocation.flag("tap") && bench_path) {
    throw InputError(
        "--tap: a card's cable has no tap; capture on the far end, or use --engine rtl");
  }
  std::optional<PcapWriter> capture;
  FrameCharts frames;
  sim::Tap::Sink tap;
  if (tap_path && (invocation.flag("tap") ? bench.can_tap() : bench.taps_at_full_rate()))
    tap = [&frames, wants_charts = invocation.wants_page(), &file = capture.emplace(*tap_path)](
              Time time, Octets frame) {
      file.write(time, frame);
      // A tap may be flushed by a destructor, so it cannot throw.
      if (file.has_failed()) interrupt();
      if (wants_charts)
        frames.add({std::chrono::round<std::chrono::nanoseconds>(time.time_since_epoch()), frame,
                    static_cast<std::uint32_t>(frame.size())});
    };

  BenchTestbed testbed = tester.testbed(bench, tap);
  const Plan plan = make_plan(scenario, testbed);
  announce_rerouting(plan.rerouting);
  require_orderly_stop();
  RunResult result;
  try {
    result = run_plan(scenario, plan, *testbed.cable(plan.cabling), testbed.seed());
  } catch (const RunInterrupted& interrupted) {
    result = interrupted.partial();
  }
  if (capture) capture->commit();
  if (is_interrupted()) fmt::print(stderr, "rocelab: interrupted\nThe result may be partial.\n");
  Document document = document_of(result);
  frames.draw(document.charts);
  return tester.publish_measurement(std::move(document));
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
