#pragma once

#include "workflows/sweep/grid.hpp"

namespace rocelab {

/// The result of one point: a JSON object on one line, with a key for each of `column_names`.
/// Threads, ranks and journals pass it on unchanged, so the output is the same however the sweep
/// was run.
using Row = std::string;

/// The outcome of a point whose run failed with a RunError.
inline constexpr const char* not_run = "not-run";

/// The names of the result columns, in order, for a scenario with this many flows.
Words column_names(std::size_t flows);

/// Throws RunError if interrupted, and InputError for a problem that planning could not detect.
Row run_point(const Grid& grid, std::size_t point);

/// The row's outcome. Empty if the text is not a complete Row of this grid.
std::string outcome_of(const Row& row, const Grid& grid);

}  // namespace rocelab
