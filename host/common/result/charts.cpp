#include "common/result/charts.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {
namespace {

Json json_of(const ChartAxis& axis) {
  return {{"label", axis.label},
          {"unit", axis.unit},
          {"log", axis.logarithmic},
          {"zero", axis.from_zero}};
}

/// Rounds to three decimals, to keep the page small.
double rounded(double value) { return std::round(value * 1000) / 1000; }

/// Cuts a long series down to `max_points`. The series is split into runs of consecutive points,
/// and the lowest and the highest point of each run are kept, so that no spike is lost.
Points thinned(const Points& points) {
  constexpr std::size_t max_points = 1200;
  if (points.size() <= max_points) return points;
  Points kept;
  for (std::size_t run = 0; run < max_points / 2; ++run) {
    const auto run_start = [&](std::size_t index) {
      return points.begin() + static_cast<std::ptrdiff_t>(index * points.size() / (max_points / 2));
    };
    const auto [low, high] = std::ranges::minmax_element(
        run_start(run), run_start(run + 1), {}, [](const auto& point) { return point[1]; });
    // `low` and `high` are iterators, so min and max keep the two points in their original order.
    kept.insert(kept.end(), {*std::min(low, high), *std::max(low, high)});
  }
  return kept;
}

// Each data_of returns a chart's JSON for the page's script, or null if the chart has no data.

Json data_of(const Plot& plot) {
  Json series;
  for (const auto& [name, points, style] : plot.series) {
    if (!points.empty())
      series.push_back({{"name", name}, {"style", style}, {"points", thinned(points)}});
  }
  if (series.empty()) return {};
  return {{"kind", "curves"}, {"x", json_of(plot.x)}, {"y", json_of(plot.y)}, {"series", series}};
}

Json data_of(const Bars& bars) {
  constexpr std::size_t max_rows = 200;
  if (bars.rows.empty() || bars.rows.size() > max_rows) return {};
  Json series = Json::array();
  for (const auto& [name, values, tones] : bars.series)
    series.push_back({{"name", name}, {"values", values}, {"tone", tones}});
  return {{"kind", "bars"}, {"x", json_of(bars.x)}, {"rows", bars.rows}, {"series", series}};
}

Json data_of(const Ladder& ladder) {
  if (ladder.rungs.empty()) return {};
  Json rungs;
  for (const auto& [time, forward, label, highlighted] : ladder.rungs)
    rungs.push_back(
        {{"time", rounded(time)}, {"forward", forward}, {"label", label}, {"marked", highlighted}});
  return {{"kind", "ladder"}, {"ends", ladder.ends}, {"rungs", rungs}};
}

Json data_of(const HeatMap& map) {
  if (map.cells.empty()) return {};
  Json cells;
  for (const std::optional<double>& cell : map.cells)
    cells.push_back(cell ? Json(rounded(*cell)) : Json());
  return {{"kind", "map"},         {"columns", map.columns},
          {"cells", cells},        {"names", or_null(map.names)},
          {"across", map.x_label}, {"down", map.y_label},
          {"span", map.span_ns}};
}

Json data_of(const Graph3d& graph) {
  Json nodes = Json::array();
  Json cables = Json::array();
  for (const auto& [x, y, z] : graph.nodes) nodes.push_back({rounded(x), rounded(y), rounded(z)});
  for (const auto& [a, b, utilization] : graph.cables)
    cables.push_back({a, b, utilization ? Json(rounded(*utilization)) : Json()});
  return {{"kind", "space"}, {"nodes", nodes}, {"switches", graph.switches}, {"cables", cables}};
}

}  // namespace

Bars::Series& Bars::add_value(const std::string& name, const Json& value) {
  const auto found = std::ranges::find(series, name, &Series::name);
  Series& target = found != series.end() ? *found : series.emplace_back(Series{name});
  target.values.push_back(value);
  return target;
}

void Bars::add_row(const std::string& row, const Json& value, std::optional<Tone> tone) {
  rows.push_back(row);
  Series& target = add_value("value", value);
  if (tone) target.tones.emplace_back(name_of(*tone));
}

Json json_of(const Charts& charts) {
  Json all = Json::array();
  const auto add = [&](const auto& chart) {
    Json data = data_of(chart);
    if (data.is_null()) return;
    data.update({{"title", chart.title}, {"caption", chart.caption}});
    all.push_back(std::move(data));
  };
  for (const Chart& chart : charts) std::visit(add, chart);
  return all;
}

}  // namespace rocelab
