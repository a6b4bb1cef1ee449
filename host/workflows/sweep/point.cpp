#include "workflows/sweep/point.hpp"

#include <algorithm>

#include "common/interrupt.hpp"
#include "workflows/scenario/result_json.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab {
namespace {

constexpr std::size_t max_flows_shown = 16;

struct Column {
  std::string name;
  /// A JSON pointer to the value in a run's result.
  std::string pointer;
};

std::vector<Column> columns_of(std::size_t flows) {
  std::vector<Column> columns{{"elapsed_ns", "/elapsed_ns"}};
  Words totals{"completion_ns", "goodput_bps", "steady_goodput_bps", "fairness", "bytes"};
  for (const TrafficField& field : traffic_fields()) totals.emplace_back(field.name);
  for (const std::string& name : totals) columns.push_back({name, "/totals/" + name});
  for (const std::string percentile : {"p50", "p90", "p99", "p999", "max"})
    columns.push_back({"latency_" + percentile + "_ns", "/totals/latency_ns/" + percentile});
  for (const std::string count : {"dropped", "marked", "pauses", "deepest_bytes"})
    columns.push_back({"switch_" + count, "/switch/" + count});

  for (std::size_t flow = 0; flows > 1 && flow < std::min(flows, max_flows_shown); ++flow) {
    for (const auto& [name, pointer] : {std::pair{"completion_ns", "completion_ns"},
                                        {"goodput_bps", "goodput_bps"},
                                        {"steady_goodput_bps", "steady_goodput_bps"},
                                        {"latency_p99_ns", "latency_ns/p99"}}) {
      columns.push_back(
          {fmt::format("flow{}_{}", flow, name), fmt::format("/flows/{}/{}", flow, pointer)});
    }
  }
  return columns;
}

Row row_of(const std::string& outcome, const Json& run, const Words& problems, const Words& notes,
           const Grid& grid) {
  Json row{{"outcome", outcome}};
  for (const auto& [name, pointer_text] : columns_of(grid.flow_count())) {
    const Json::json_pointer pointer(pointer_text);
    row[name] = run.contains(pointer) ? run.at(pointer) : Json();
  }
  row["problems"] = join(problems, " | ");
  row["notes"] = join(notes, " | ");
  return row.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Words column_names(std::size_t flows) {
  Words names{"outcome"};
  std::ranges::transform(columns_of(flows), std::back_inserter(names), &Column::name);
  names.insert(names.end(), {"problems", "notes"});
  return names;
}

Row run_point(const Grid& grid, std::size_t point) {
  return at_place("with " + grid.label(point), [&] {
    try {
      Grid::Point run = grid.at(point);
      RunResult result = run_scenario(run.scenario, run.testbed);
      result.qps.clear();
      // Leave out the metrics of an invalid run, or they would be plotted with the valid ones.
      const Json figures = result.outcome == Outcome::invalid ? Json() : json_of(result);
      return row_of(name_of(result.outcome), figures, result.problems, result.notes, grid);
    } catch (const RunError& error) {
      throw_if_interrupted();
      return row_of(not_run, Json(), {error.what()}, {}, grid);
    }
  });
}

std::string outcome_of(const Row& row, const Grid& grid) {
  const Json cells = Json::parse(row, nullptr, false);
  const auto present = [&](const std::string& name) {
    return cells.contains(name) && cells[name].is_primitive();
  };
  if (!std::ranges::all_of(column_names(grid.flow_count()), present) ||
      !cells["outcome"].is_string())
    return "";
  return cells["outcome"];
}

}  // namespace rocelab
