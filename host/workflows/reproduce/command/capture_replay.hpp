#pragma once

#include "workflows/common/tester_context.hpp"
#include "workflows/reproduce/command/reproduction_document.hpp"

// How `reproduce` and `localize --capture` turn a capture into a scenario for a bench.
namespace rocelab::cli {

/// Analyzes the captures, and fits a scenario to them. Without a bench it uses the reference
/// devices.
ReproducedCapture reproduce_capture(const Words& paths, const std::optional<Bench>& bench,
                                    TesterContext& tester);
/// Returns a function that runs a scenario on the bench, and analyses the frames of that run.
reproduce::ScenarioRunner runner_on(Bench bench, TesterContext& tester);

Option play_flag();

}  // namespace rocelab::cli
