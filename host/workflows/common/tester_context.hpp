#pragma once

#include <deque>

#include "bench/bench_testbed.hpp"
#include "common/command/invocation.hpp"
#include "workflows/common/provenance.hpp"

namespace rocelab::cli {

/// Returns the flags `--engine`, `--waves` and `--no-idle-skip`.
Options engine_flags();

/// Applies the engine's flags and `--seed` to the testbeds of one command, and collects the
/// provenance of what they measure. It must outlive those testbeds.
class TesterContext {
 public:
  explicit TesterContext(Invocation& invocation);

  Invocation& invocation() { return invocation_; }
  /// The engine that overrides the bench's, if any.
  std::optional<Engine> engine() const { return engine_; }
  Engine engine_for(const Bench& bench) const { return engine_.value_or(bench.engine); }
  void override_engine(Engine engine) { engine_ = engine; }

  /// Makes the command's main testbed. This also opens the result's files, so that a bad path fails
  /// before the work is done.
  BenchTestbed testbed(Bench bench, sim::Tap::Sink tap = {});
  /// Returns the options for any further testbeds that the command makes. They ignore `--waves`.
  TestbedOptions testbed_options();

  /// Sets the engine that the provenance names. `testbed` does this itself.
  void record_engine(Engine engine);
  Provenance provenance() const;
  /// Commits the traces of `--waves`, and publishes the result with the provenance in its JSON.
  Status publish(Document document);
  /// Like `publish`, but the text too ends with the provenance.
  Status publish_measurement(Document document);

 private:
  /// Opens the next file of `--waves`, and returns the temporary path to write the trace to.
  std::string open_next_trace(std::filesystem::path path);

  Invocation& invocation_;
  std::optional<Engine> engine_;
  Provenance provenance_;
  std::shared_ptr<SwitchDetection> switch_detection_ = std::make_shared<SwitchDetection>();
  std::deque<OutputFile> wave_files_;
};

}  // namespace rocelab::cli
