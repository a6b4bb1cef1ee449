#pragma once

#include "workflows/sweep/point.hpp"

namespace rocelab {

/// A finished sweep.
struct SweepResult {
  const Grid& grid;
  /// One for each point, in the grid's order.
  std::vector<Row> rows;
  /// The path of the CSV file, if one was written.
  std::optional<std::string> path;
};

/// How many points had each outcome.
std::map<std::string, std::size_t> count_outcomes(const SweepResult& result);

std::string to_csv(const SweepResult& result);
std::string to_json(const SweepResult& result, const std::string& engine, std::uint64_t seed);

}  // namespace rocelab
