#include "report/page/drawing.hpp"

#include <algorithm>
#include <cmath>

#include "report/json.hpp"

namespace rocelab {
namespace {

Json json_of(const Scale& scale) {
  return {{"label", scale.label}, {"unit", scale.unit}, {"log", scale.log}, {"zero", scale.zero}};
}

double rounded(double value) { return std::round(value * 1000) / 1000; }

template <typename Drawn>
void add(const char* kind, const Drawn& drawn, Json json, Pictures& pictures) {
  json.update({{"kind", kind}, {"title", drawn.title}, {"caption", drawn.caption}});
  pictures.push_back({json.dump(-1, ' ', false, Json::error_handler_t::replace)});
}

/// Of each run of points the lowest and the highest, so that no spike is lost.
Points thinned(const Points& points) {
  constexpr std::size_t most = 1200;
  if (points.size() <= most) return points;
  Points kept;
  for (std::size_t run = 0; run < most / 2; ++run) {
    const auto edge = [&](std::size_t index) {
      return points.begin() + static_cast<std::ptrdiff_t>(index * points.size() / (most / 2));
    };
    const auto [low, high] = std::ranges::minmax_element(
        edge(run), edge(run + 1), {}, [](const auto& point) { return point[1]; });
    kept.insert(kept.end(), {*std::min(low, high), *std::max(low, high)});
  }
  return kept;
}

}  // namespace

const Json& member_of(const Json& object, const std::string& key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

void draw(const Plot& plot, Pictures& pictures) {
  Json series = Json::array();
  for (const auto& [name, points, style] : plot.series) {
    if (!points.empty())
      series.push_back({{"name", name}, {"style", style}, {"points", thinned(points)}});
  }
  if (!series.empty())
    add("curves", plot, {{"x", json_of(plot.x)}, {"y", json_of(plot.y)}, {"series", series}},
        pictures);
}

void draw(const Bars& bars, Pictures& pictures) {
  constexpr std::size_t most_rows = 200;
  Json series = Json::array();
  for (const auto& [name, values, tone] : bars.series)
    series.push_back({{"name", name}, {"values", values}, {"tone", tone}});
  if (!bars.rows.empty() && bars.rows.size() <= most_rows)
    add("bars", bars, {{"x", json_of(bars.x)}, {"rows", bars.rows}, {"series", series}}, pictures);
}

void draw(const Ladder& ladder, Pictures& pictures) {
  Json rungs = Json::array();
  for (const auto& [time, forward, label, marked] : ladder.rungs)
    rungs.push_back(
        {{"time", rounded(time)}, {"forward", forward}, {"label", label}, {"marked", marked}});
  if (!rungs.empty()) add("ladder", ladder, {{"ends", ladder.ends}, {"rungs", rungs}}, pictures);
}

void draw(const HeatMap& map, Pictures& pictures) {
  Json cells = Json::array();
  for (const std::optional<double>& cell : map.cells)
    cells.push_back(cell ? Json(rounded(*cell)) : Json());
  if (cells.empty()) return;
  add("map", map,
      {{"columns", map.columns},
       {"cells", cells},
       {"names", or_null(map.names)},
       {"across", map.across},
       {"down", map.down},
       {"span", map.span_ns}},
      pictures);
}

void draw(const Space& space, Pictures& pictures) {
  Json nodes = Json::array();
  Json cables = Json::array();
  for (const auto& [x, y, z] : space.nodes) nodes.push_back({rounded(x), rounded(y), rounded(z)});
  for (const auto& [a, b, use] : space.cables)
    cables.push_back({a, b, use ? Json(rounded(*use)) : Json()});
  add("space", space, {{"nodes", nodes}, {"switches", space.switches}, {"cables", cables}},
      pictures);
}

}  // namespace rocelab
