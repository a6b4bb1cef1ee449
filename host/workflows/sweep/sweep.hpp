#pragma once

#include <functional>

#include "workflows/sweep/point.hpp"
#include "workflows/sweep/ranks.hpp"

namespace rocelab {

/// Joins the other ranks if a launcher started several processes. Otherwise returns null, without
/// initialising MPI.
std::unique_ptr<Ranks> join_ranks();

/// The threads and the MPI ranks that run a sweep's points.
struct Parallelism {
  /// How many points this process runs at once. The default is its share of the machine's cores.
  std::optional<std::size_t> jobs;
  Ranks* ranks = nullptr;
};

/// Runs the points, and calls `on_row` on this thread with each Row, in no particular order. Throws
/// InputError before running any if the grid cannot be run with this parallelism.
void run_points(const Grid& grid, const std::vector<std::size_t>& points,
                const Parallelism& parallel,
                const std::function<void(std::size_t point, Row row)>& on_row);

/// The main loop of a follower, which is any MPI rank but 0. It runs the points that rank 0, the
/// leader, sends it, until the leader shuts down.
void serve_points(const Grid& grid, const Parallelism& parallel);

/// Calls `work` in a follower, and sends any error to the leader to report.
void run_and_report_errors(Ranks& ranks, const std::function<void()>& work);

}  // namespace rocelab
