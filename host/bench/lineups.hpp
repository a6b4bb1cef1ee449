#pragma once

#include "bench/bench_testbed.hpp"
#include "workflows/diagnosis/lineup.hpp"

namespace rocelab {

/// Returns the maker of the bench's lineups, whose DUTs are in the order of `Bench::seats`. Only a
/// lineup with a real host uses the bench's engine and `options`; the rest run on `model`.
MakeLineup lineups_of(Bench bench, TestbedOptions options);

}  // namespace rocelab
