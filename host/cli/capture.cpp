#include "base/interrupt.hpp"
#include "bench/mirror.hpp"
#include "capture/pcap.hpp"
#include "cli/invocation.hpp"
#include "cli/terminal.hpp"
#include "report/recording.hpp"
#include "scenario/run.hpp"

namespace rocelab::cli {
namespace {

RingTerms ring_terms_of(const Invocation& invocation) {
  RingTerms terms;
  terms.frames = invocation.count("frames", 2, 20'000'000).value_or(terms.frames);
  terms.cnp_burst = invocation.count("cnp-burst", 1, 100'000).value_or(terms.cnp_burst);
  terms.after = invocation.parsed("after", parse_duration).value_or(terms.after);
  for (const std::string& name : invocation.list("trigger"))
    terms.alarms.insert(
        static_cast<Alarm>(at_place("--trigger", [&] { return choose(name, alarm_names()); })));
  return terms;
}

/// Plays the scenario on the bench's devices, with their first cable mirrored.
void feed(Mirror& mirror, const Scenario& scenario, Bench bench, const std::function<bool()>& done,
          Invocation& invocation) {
  bench.engine = Engine::model;
  std::exception_ptr failure;
  TestbedOptions options = invocation.testbed_options();
  // A tap's last frames come from its destructor, which must not throw.
  options.tap = [&](Time time, Octets frame) {
    try {
      if (!failure && !done()) mirror.feed(time, frame, done);
    } catch (const RunError&) {
      failure = std::current_exception();
    }
  };
  BenchTestbed testbed(std::move(bench), std::move(options));
  run_scenario(scenario, testbed);
  if (failure) std::rethrow_exception(failure);
  mirror.drain();
}

Status run_capture(Invocation& invocation) {
  Bench bench = read_bench(invocation.operands().front());
  bench.engine = invocation.engine_for(bench);
  const RingTerms terms = ring_terms_of(invocation);
  const std::optional<Duration> duration = invocation.parsed("duration", parse_duration);
  const std::string path = invocation.output_path("capture.pcap");
  std::optional<Scenario> scenario;
  if (const auto name = invocation.flag("scenario")) scenario = read_scenario(Setting::read(*name));
  if (!scenario && !Mirror::has_real_port(bench)) {
    throw InputError(
        "{}: has no port for a mirror; add tester.interface or tester.device, or mirror its "
        "simulated "
        "devices with --scenario",
        bench.place);
  }
  PcapWriter file(path);
  invocation.open_result(engine_names()[static_cast<std::size_t>(bench.engine)]);

  require_orderly_stop();
  CaptureRing ring(terms);
  Mirror mirror(bench, invocation.testbed_options().tester, !scenario,
                [&](Time time, Octets frame) { ring.add(time, frame); });
  const Time start = mirror.loop().now();
  const std::chrono::nanoseconds epoch =
      scenario ? 0ns : std::chrono::system_clock::now().time_since_epoch();
  const Time end = start + duration.value_or(2400h);
  const auto done = [&] {
    return mirror.loop().now() >= end || ring.is_closed(mirror.loop().now() - 1ms);
  };
  MirrorRecording recording;
  try {
    if (scenario) {
      feed(mirror, *scenario, bench, done, invocation);
    } else {
      if (shows_progress()) fmt::print(stderr, "capturing; Ctrl-C ends it, and keeps the ring\n");
      while (!done()) mirror.loop().run_until(done, std::min(end, mirror.loop().now() + 50ms));
    }
  } catch (const RunError& error) {
    if (ring.seen() == 0) throw;
    recording.interruption = error.what();
  }

  const auto [by_mirror, by_port, by_engine] = mirror.drops(!recording.interruption);
  recording = {
      {},           ring.seen(),           0, ring.bad_icrcs(), by_mirror, by_port, by_engine,
      ring.fired(), recording.interruption};
  if (ring.fired() || terms.alarms.empty() || recording.interruption) {
    for (const auto& [time, length, headers] : ring.kept())
      file.write(
          epoch + std::chrono::round<std::chrono::nanoseconds>(std::max(time, start) - start),
          headers, length);
    file.commit();
    recording.path = path;
    recording.kept = ring.kept().size();
    if (recording.trigger) recording.trigger->frame -= recording.seen - recording.kept;
  }
  invocation.report(recording);
  return recording.path ? Status::done : Status::inconclusive;
}

}  // namespace

Command capture_command() {
  return {
      .name = "capture",
      .operands = "BENCH -o FILE",
      .first_operand = "a bench file",
      .summary = "Records the headers that come from a mirror port.",
      .example = "rocelab capture mirror.toml -o incident.pcap --trigger nak,pause",
      .flags = {{"output", "FILE", "the pcap to write", 'o'},
                {"trigger", "KINDS", "keep the ring at the first nak, cnp burst or pause", 0, true},
                {"frames", "N", "the ring's size; 200000 by default"},
                {"after", "TIME", "go on this long after the trigger, or for half the ring; 1s"},
                {"cnp-burst", "N", "this many CNPs within 1ms are a burst; 8 by default"},
                {"duration", "TIME", "end then; by default at the trigger, or at Ctrl-C"},
                {"scenario", "FILE", "mirror this scenario on the bench's simulated devices"}},
      .run = run_capture};
}

}  // namespace rocelab::cli
