#pragma once

#include "bench/bench_testbed.hpp"
#include "workflows/diagnosis/lineup.hpp"

namespace rocelab {

/// Returns a function that builds the Testbed for a lineup: the DUTs that a substitution keeps, as
/// indices into `Bench::seats`. Only a
/// lineup with a real host uses the bench's engine and `options`; the rest run on `model`.
MakeLineup lineups_of(Bench bench, TestbedOptions options);

}  // namespace rocelab
