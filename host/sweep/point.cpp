#include "sweep/point.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "report/report.hpp"
#include "scenario/run.hpp"

namespace rocelab {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t most_flows_shown = 16;

struct Figure {
  std::string name;
  /// In the JSON document of a run.
  std::string pointer;
};

std::vector<Figure> figures_of(std::size_t flows) {
  std::vector<Figure> figures{{"elapsed_ns", "/elapsed_ns"}};
  Words totals{"completion_ns", "goodput_bps", "steady_goodput_bps", "fairness", "bytes"};
  for (const TrafficField& field : traffic_fields()) totals.emplace_back(field.name);
  for (const std::string& name : totals) figures.push_back({name, "/totals/" + name});
  for (const std::string share : {"p50", "p90", "p99", "p999", "max"})
    figures.push_back({"latency_" + share + "_ns", "/totals/latency_ns/" + share});
  for (const std::string count : {"dropped", "marked", "pauses", "deepest_bytes"})
    figures.push_back({"switch_" + count, "/switch/" + count});

  for (std::size_t flow = 0; flows > 1 && flow < std::min(flows, most_flows_shown); ++flow) {
    for (const auto& [name, pointer] : {std::pair{"completion_ns", "completion_ns"},
                                        {"goodput_bps", "goodput_bps"},
                                        {"steady_goodput_bps", "steady_goodput_bps"},
                                        {"latency_p99_ns", "latency_ns/p99"}}) {
      figures.push_back(
          {fmt::format("flow{}_{}", flow, name), fmt::format("/flows/{}/{}", flow, pointer)});
    }
  }
  return figures;
}

Row row_of(const std::string& outcome, const Json& run, const Words& problems, const Words& notes,
           const Grid& grid) {
  Json row{{"outcome", outcome}};
  for (const auto& [name, text] : figures_of(grid.flows())) {
    const Json::json_pointer pointer(text);
    row[name] = run.contains(pointer) ? run.at(pointer) : Json();
  }
  row["problems"] = join(problems, " | ");
  row["notes"] = join(notes, " | ");
  return row.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

Words figure_names(std::size_t flows) {
  Words names{"outcome"};
  std::ranges::transform(figures_of(flows), std::back_inserter(names), &Figure::name);
  names.insert(names.end(), {"problems", "notes"});
  return names;
}

Row run_point(const Grid& grid, std::size_t point) {
  return at_place("with " + grid.label(point), [&] {
    try {
      Grid::Point run = grid.at(point);
      RunResult result = run_scenario(run.scenario, run.testbed);
      result.qps.clear();
      // The figures of an invalid run would be plotted with the rest.
      const Json figures =
          result.outcome == Outcome::invalid ? Json() : Json::parse(to_json(result, {}));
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
  if (!std::ranges::all_of(figure_names(grid.flows()), present) || !cells["outcome"].is_string())
    return "";
  return cells["outcome"];
}

}  // namespace rocelab
