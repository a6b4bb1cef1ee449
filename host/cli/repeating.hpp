#pragma once

#include "cli/invocation.hpp"
#include "report/reproduction.hpp"

// What reproduce and localize share.
namespace rocelab::cli {

/// Analyses captures, and fits a scenario to them on a bench, or on the reference devices.
Repeat repeat_capture(const Words& paths, const std::optional<Bench>& bench,
                      Invocation& invocation);
void shrink(Repeat& repeat, const Bench& bench, Invocation& invocation);

Option play_flag();

/// Also draws them for the page, if there is to be one.
analysis::Analysis analyze_captures(const Words& paths, Invocation& invocation);

}  // namespace rocelab::cli
