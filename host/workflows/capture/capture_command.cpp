#include "bench/mirror.hpp"
#include "common/command/terminal.hpp"
#include "common/interrupt.hpp"
#include "wire/capture/pcap.hpp"
#include "wire/capture/ring.hpp"
#include "workflows/commands.hpp"
#include "workflows/common/tester_context.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab::cli {
namespace {

/// The result of `capture`. `path` is the pcap file, if one was written. `interruption` is the
/// error that ended the capture early, if one did.
Document recording_document(const CaptureRing& ring, const std::optional<std::string>& path,
                            const Mirror::Drops& drops,
                            const std::optional<std::string>& interruption) {
  const std::uint64_t frames_written = path ? ring.kept().size() : 0;
  Document document{.tone = path ? Tone::plain : Tone::warning};
  if (path) {
    document.set_headline("{} holds the headers of {} frames, of {} seen.", *path, frames_written,
                          ring.seen());
  } else {
    document.set_headline("No trigger fired in {} frames, so nothing was written.", ring.seen());
  }
  Json trigger;
  if (const std::optional<CaptureRing::Firing>& fired = ring.fired()) {
    const std::string kind = trigger_names()[static_cast<std::size_t>(fired->trigger)];
    // The file lacks the frames that the ring overwrote, so its numbering starts after them.
    const std::uint64_t frame_in_file = fired->frame - (ring.seen() - frames_written);
    trigger = {{"kind", kind}, {"frame", frame_in_file}};
    document.paragraph("The {} trigger fired at frame {}.", kind, frame_in_file);
  }
  if (interruption) document.paragraph("It ended early: {}.", *interruption);
  if (ring.bad_icrcs() > 0)
    document.paragraph("{} frames had a wrong ICRC, which their headers do not show.",
                       ring.bad_icrcs());
  const auto [by_mirror, by_port, by_engine] = drops;
  document.paragraph("Dropped: {} by the engine, {} by the port{}.", by_engine, by_port,
                     by_mirror > 0 ? fmt::format(", {} by the simulated mirror", by_mirror) : "");
  document.json = {{"file", or_null(path)},
                   {"seen", ring.seen()},
                   {"frames", frames_written},
                   {"bad_icrc", ring.bad_icrcs()},
                   {"dropped", {{"engine", by_engine}, {"port", by_port}, {"mirror", by_mirror}}},
                   {"trigger", trigger},
                   {"interruption", or_null(interruption)}};
  return document;
}

RingOptions ring_options_of(const Invocation& invocation) {
  RingOptions options;
  options.frames = invocation.count("frames", 2, 20'000'000).value_or(options.frames);
  options.cnp_burst = invocation.count("cnp-burst", 1, 100'000).value_or(options.cnp_burst);
  options.after = invocation.parsed("after", parse_duration).value_or(options.after);
  for (const std::string& name : invocation.list("trigger"))
    options.triggers.insert(
        static_cast<Trigger>(at_place("--trigger", [&] { return choose(name, trigger_names()); })));
  return options;
}

/// Runs the scenario on the bench's simulated devices, and feeds the frames of their first cable to
/// the mirror until `done` returns true.
void mirror_scenario(Mirror& mirror, const Scenario& scenario, Bench bench,
                     const std::function<bool()>& done, TesterContext& tester) {
  bench.engine = Engine::model;
  std::exception_ptr failure;
  TestbedOptions options = tester.testbed_options();
  // The tap delivers its last frames from a destructor, which must not throw. So an error is kept,
  // and rethrown after the run.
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
  TesterContext tester(invocation);
  Bench bench = read_bench(invocation.operands().front());
  bench.engine = tester.engine_for(bench);
  const RingOptions ring_options = ring_options_of(invocation);
  const std::optional<Duration> duration = invocation.parsed("duration", parse_duration);
  const std::string path = invocation.output_path("capture.pcap");
  std::optional<Scenario> scenario;
  if (const auto name = invocation.flag("scenario")) scenario = read_scenario(Setting::read(*name));
  if (!scenario && !Mirror::has_real_port(bench)) {
    throw InputError(
        "{}: has no port for a mirror; add the key tester.interface or tester.device, or mirror "
        "its simulated devices with --scenario",
        bench.place);
  }
  PcapWriter file(path);
  invocation.open_result();
  tester.record_engine(bench.engine);

  require_orderly_stop();
  CaptureRing ring(ring_options);
  Mirror mirror(bench, tester.testbed_options().tester, !scenario,
                [&](Time time, Octets frame) { ring.add(time, frame); });
  const Time start = mirror.loop().now();
  const std::chrono::nanoseconds start_since_epoch =
      scenario ? 0ns : std::chrono::system_clock::now().time_since_epoch();
  // The default of 100 days is about the longest time that a Duration holds.
  const Time end = start + duration.value_or(2400h);
  const auto done = [&] {
    return mirror.loop().now() >= end || ring.is_closed(mirror.loop().now() - 1ms);
  };
  std::optional<std::string> interruption;
  try {
    if (scenario) {
      mirror_scenario(mirror, *scenario, bench, done, tester);
    } else {
      if (shows_progress())
        fmt::print(stderr, "capturing; Ctrl-C stops, and saves the latest frames\n");
      while (!done()) mirror.loop().run_until(done, std::min(end, mirror.loop().now() + 50ms));
    }
  } catch (const RunError& error) {
    if (ring.seen() == 0) throw;
    interruption = error.what();
  }

  const Mirror::Drops drops = mirror.drops(!interruption);
  std::optional<std::string> written_path;
  if (ring.fired() || ring_options.triggers.empty() || interruption) {
    for (const auto& [time, length, headers] : ring.kept())
      file.write(start_since_epoch +
                     std::chrono::round<std::chrono::nanoseconds>(std::max(time, start) - start),
                 headers, length);
    file.commit();
    written_path = path;
  }
  return tester.publish_measurement(recording_document(ring, written_path, drops, interruption));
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
                {"trigger", "KINDS", "stop and save at the first nak, cnp burst or pause", 0, true},
                {"frames", "N", "how many frames the ring buffer holds; 200000 by default"},
                {"after", "TIME", "go on this long after the trigger, or for half the ring; 1s"},
                {"cnp-burst", "N", "this many CNPs within 1ms are a burst; 8 by default"},
                {"duration", "TIME",
                 "stop after this time; by default at the trigger, or at Ctrl-C"},
                {"scenario", "FILE", "mirror this scenario on the bench's simulated devices"}},
      .run = run_capture};
}

}  // namespace rocelab::cli
