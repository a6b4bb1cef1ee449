#pragma once

#include "sweep/grid.hpp"

namespace rocelab {

/// What one point's run gave: one line of JSON, an object with each of `figure_names`. Threads,
/// ranks and journals pass it on as it is, so all give the same bytes.
using Row = std::string;

/// The outcome of a point whose run could not be made.
inline constexpr const char* not_run = "not-run";

/// Of a scenario with so many flows, in the order of the columns.
Words figure_names(std::size_t flows);

/// Throws RunError if interrupted, and InputError for what planning could not foresee.
Row run_point(const Grid& grid, std::size_t point);

/// Empty if the text is not a whole Row of this grid.
std::string outcome_of(const Row& row, const Grid& grid);

}  // namespace rocelab
