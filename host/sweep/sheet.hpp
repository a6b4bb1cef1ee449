#pragma once

#include "report/report.hpp"
#include "sweep/point.hpp"

namespace rocelab {

/// A finished sweep.
struct Sheet {
  const Grid& grid;
  /// One for each point, in the grid's order.
  std::vector<Row> rows;
  /// Of the CSV file, if there is one.
  std::optional<std::string> path;
};

/// How many points had each outcome.
std::map<std::string, std::size_t> count_outcomes(const Sheet& sheet);

std::string to_csv(const Sheet& sheet);
/// A summary of the file; or without one, the CSV itself.
std::string to_text(const Sheet& sheet, const Provenance& provenance);
std::string to_json(const Sheet& sheet, const Provenance& provenance);

}  // namespace rocelab
