#include "workflows/common/tester_context.hpp"

namespace rocelab::cli {

Options engine_flags() {
  return {
      {.name = "engine",
       .value_name = "NAME",
       .help = "rtl (the default), model, dpdk or xrt; overrides the bench",
       .choices = engine_names()},
      {"waves", "FILE", "rtl: write an FST trace; each further experiment gets FILE-2, and so on"},
      {"no-idle-skip", "", "rtl: simulate idle cycles too; slower, with the same frames"}};
}

TesterContext::TesterContext(Invocation& invocation)
    : invocation_(invocation),
      engine_(invocation.choice<Engine>("engine", engine_names())),
      provenance_{.seed = invocation.seed()} {}

void TesterContext::record_engine(Engine engine) {
  provenance_.engine = engine_names()[static_cast<std::size_t>(engine)];
}

Provenance TesterContext::provenance() const {
  Provenance provenance = provenance_;
  if (switch_detection_->evidence) provenance.in_place_reason = switch_detection_->evidence;
  return provenance;
}

std::string TesterContext::open_next_trace(std::filesystem::path path) {
  if (!wave_files_.empty()) {
    path.replace_filename(fmt::format("{}-{}{}", path.stem().string(), wave_files_.size() + 1,
                                      path.extension().string()));
  }
  const std::string partial = wave_files_.emplace_back(path.string()).partial_path();
  if (partial.empty())
    throw InputError("--waves: {} is a pipe or a device; name a file", path.string());
  return partial;
}

TestbedOptions TesterContext::testbed_options() {
  const auto add_timing = [&sum = provenance_.timing_quality](const TimingQuality& timing) {
    (sum ? *sum : sum.emplace()).add(timing);
  };
  return {.tester = {!invocation_.flag("no-idle-skip"), provenance_.seed},
          .announce = [](const std::string& text) { fmt::print(stderr, "{}\n", text); },
          .on_timing = add_timing,
          .sends_traffic = !invocation_.flag("dry-run"),
          .detection = switch_detection_};
}

BenchTestbed TesterContext::testbed(Bench bench, sim::Tap::Sink tap) {
  bench.engine = engine_for(bench);
  invocation_.open_result();
  record_engine(bench.engine);
  provenance_.in_place_reason = bench.in_place_reason;
  TestbedOptions options = testbed_options();
  options.tap = std::move(tap);
  if (const auto path = invocation_.flag("waves")) {
    if (bench.engine != Engine::rtl) {
      throw InputError("--waves: the {} engine has no signals to trace; use --engine rtl",
                       provenance_.engine);
    }
    // Each trace is opened when its experiment starts, so try the first path before any work.
    if (std::error_code ignored; !std::filesystem::is_other(*path, ignored))
      const OutputFile test_open(*path);
    options.tester.next_waves = [this, first = *path] { return open_next_trace(first); };
  }
  return {std::move(bench), std::move(options)};
}

Status TesterContext::publish(Document document) {
  for (OutputFile& file : wave_files_) file.commit();
  Json json = json_of(provenance());
  json.update(document.json);
  document.json = std::move(json);
  return invocation_.publish(std::move(document));
}

Status TesterContext::publish_measurement(Document document) {
  add_provenance(document, provenance());
  return publish(std::move(document));
}

}  // namespace rocelab::cli
