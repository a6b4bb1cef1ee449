#pragma once

#include <functional>

#include "sweep/point.hpp"
#include "sweep/ranks.hpp"

namespace rocelab {

/// Null, and MPI is left alone, unless a launcher has started this process among others.
std::unique_ptr<Ranks> join_ranks();

/// Who runs a sweep's points.
struct Crew {
  /// How many at once in this process. By default, its share of the machine's cores.
  std::optional<std::size_t> jobs;
  Ranks* ranks = nullptr;
};

/// Runs these points, and gives each Row to `keep` on this thread, in no set order. Throws
/// InputError before any is run if the crew cannot share the grid.
void run_points(const Grid& grid, const std::vector<std::size_t>& points, const Crew& crew,
                const std::function<void(std::size_t point, Row row)>& keep);

/// A follower's part: runs the points that it is sent, until the leader leaves.
void serve_points(const Grid& grid, const Crew& crew);

/// Calls `work` in a follower, and leaves it to the leader to report any error.
void reporting_to_leader(Ranks& ranks, const std::function<void()>& work);

}  // namespace rocelab
