#pragma once

#include "workflows/reproduce/similarity.hpp"

namespace rocelab::reproduce {

/// Runs a scenario on the bench, with `seed_offset` added to the bench's seed. Throws as
/// `run_scenario` does.
using ScenarioRunner = std::function<Replayed(const Scenario&, std::uint64_t seed_offset)>;

/// The scenario that best reproduces a capture, and the runs that support it.
struct Reproduction {
  Draft draft;
  /// The text of the scenario file.
  std::string text;
  /// How `full_run` compares with the capture.
  Similarity similarity;
  /// The best run before shrinking.
  Replayed full_run;
  /// The run of the current draft, which may have been shrunk.
  Replayed last_run;
  /// How many QPs and events the draft had before shrinking.
  std::size_t qps = 0;
  std::size_t events = 0;
  Rate captured_goodput;
  Rate played_goodput;
  /// How many drafts were run in fitting and shrinking.
  std::size_t runs = 0;
  /// The offset from the bench's seed with which the best run was made.
  std::uint64_t seed_offset = 0;

  /// Why the run does not reproduce the capture. Empty if it does.
  std::optional<std::string> mismatch;
};

/// Runs a draft, and removes from it the events that never fired. Throws InputError if the bench
/// cannot run it, and RunError if the run is invalid.
Replayed run_draft(Draft& draft, const analysis::Analysis& capture, const ScenarioRunner& runner,
                   std::uint64_t seed_offset);

/// Finds the simplest scenario whose run on the bench resembles the capture. `name` is the
/// capture's name, for messages. Throws InputError if the bench can run no candidate.
Reproduction fit(const analysis::Analysis& capture, const std::string& name, const BenchInfo& bench,
                 const ScenarioRunner& runner);

/// Removes QPs, events and messages as long as the run still shows the findings.
void shrink(Reproduction& reproduction, const analysis::Analysis& capture,
            const ScenarioRunner& runner);

/// Parses the text of a scenario file. Throws InputError.
Scenario scenario_of(const std::string& text);

}  // namespace rocelab::reproduce
