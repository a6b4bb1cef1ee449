#include "workflows/sweep/command/sweep_document.hpp"

#include <algorithm>
#include <cmath>

#include "workflows/scenario/result_json.hpp"

namespace rocelab {
namespace {

std::string cell_text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Words point_cells(const SweepResult& sweep_result, std::size_t point) {
  const Json row = Json::parse(sweep_result.rows[point]);
  const auto time = [](const Json& ns) {
    return ns.is_number() ? to_text(Duration(std::llround(ns.get<double>() * 1000))) : "-";
  };
  const Json& goodput = row["goodput_bps"];
  Words cells = sweep_result.grid.values(point);
  cells.insert(cells.end(),
               {cell_text(row["outcome"]), time(row["completion_ns"]),
                goodput.is_number() ? to_text(Rate{goodput.get<std::uint64_t>()}) : "-",
                time(row["latency_p99_ns"]), cell_text(row["retransmitted"])});
  return cells;
}

/// Charts one figure of the sweep's JSON. The first varied key is the x axis, and each combination
/// of the other keys is a series. Values of the first key that are not numbers get bars instead.
void add_sweep_charts(Charts& charts, const Json& sweep, const char* figure, const char* title,
                      const char* unit) {
  constexpr std::size_t max_sweep_series = 8;
  const Words keys = sweep["varied"];
  Plot plot{title, "", {.label = keys[0], .from_zero = false}, {"", unit}};
  Bars bars{title, "", {"", unit}};
  for (const Json& point : sweep["points"]) {
    if (!point[figure].is_number()) continue;
    Words other_values;
    for (const std::string& key : std::span(keys).subspan(1))
      other_values.push_back(key + " " + cell_text(point[key]));
    const std::string name = join(other_values, ", ");
    Json x = point[keys[0]];
    for (const auto& [suffix, x_unit] :
         {std::pair{"_ns", "ns"}, {"_bps", "bit/s"}, {"_bytes", "bytes"}}) {
      if (!point.contains(keys[0] + suffix)) continue;
      x = point[keys[0] + suffix];
      plot.x.unit = x_unit;
    }
    const auto series = std::ranges::find(plot.series, name, &Plot::Series::name);
    if (!x.is_number()) {
      bars.add_row(cell_text(point[keys[0]]) + (name.empty() ? "" : ", " + name), point[figure]);
    } else if (series != plot.series.end()) {
      series->points.push_back({x, point[figure]});
    } else if (plot.series.size() < max_sweep_series) {
      plot.series.push_back({name, Points(1, {x, point[figure]})});
    } else {
      plot.caption = "Only the first series are shown.";
    }
  }
  for (Plot::Series& series : plot.series) std::ranges::sort(series.points);
  charts.insert(charts.end(), {plot, bars});
}

/// One faulty point makes the sweep a fault, even if other points are inconclusive.
Tone sweep_tone(const SweepResult& sweep_result) {
  Tone tone = Tone::good;
  for (const auto& [outcome, count] : count_outcomes(sweep_result)) {
    if (outcome == name_of(Outcome::incomplete) || outcome == name_of(Outcome::failed))
      return Tone::bad;
    if (outcome != name_of(Outcome::complete)) tone = Tone::warning;
  }
  return tone;
}

void add_first_problem(Document& document, const SweepResult& sweep_result) {
  for (std::size_t point = 0; point < sweep_result.rows.size(); ++point) {
    const std::string problems = cell_text(Json::parse(sweep_result.rows[point])["problems"]);
    if (problems.empty()) continue;
    document.section(fmt::format("The first problem, with {}:", sweep_result.grid.label(point)))
        .list({problems});
    return;
  }
}

}  // namespace

Document document_of(const SweepResult& sweep_result, const Provenance& provenance,
                     bool with_charts) {
  constexpr std::size_t max_point_rows = 20;
  constexpr std::size_t max_charted_json_bytes = 128 << 20;
  Document document{.tone = sweep_tone(sweep_result)};
  const std::string& json =
      document.preformatted_json.emplace(to_json(sweep_result, provenance.engine, provenance.seed));
  if (!sweep_result.path) return document.verbatim(to_csv(sweep_result));

  Words counts;
  for (const auto& [outcome, count] : count_outcomes(sweep_result))
    counts.push_back(fmt::format("{} {}", count, outcome));
  document.set_headline("Sweep: {}. Every figure is in {}.", join(counts, ", "),
                        *sweep_result.path);

  Table table;
  std::ranges::transform(sweep_result.grid.axes(), std::back_inserter(table.head), &Axis::key);
  const bool varies_seed = has(table.head, "seed");
  table.head.insert(table.head.end(),
                    {"outcome", "completed", "goodput", "99% within", "retransmitted"});
  for (std::size_t point = 0; point < std::min(sweep_result.rows.size(), max_point_rows); ++point)
    table.add(point_cells(sweep_result, point));
  if (sweep_result.rows.size() > max_point_rows)
    table.add({fmt::format("({} more)", sweep_result.rows.size() - max_point_rows)});
  document.details().table(table);
  add_first_problem(document, sweep_result);
  if (varies_seed) {
    document.section().paragraph("Measured with the {} engine.", provenance.engine);
  } else {
    add_provenance(document, provenance);
  }

  if (with_charts && json.size() < max_charted_json_bytes) {
    const Json sweep = Json::parse(json);
    add_sweep_charts(document.charts, sweep, "goodput_bps", "Goodput", "bit/s");
    add_sweep_charts(document.charts, sweep, "completion_ns", "Completion time", "ns");
    add_sweep_charts(document.charts, sweep, "latency_p99_ns", "99th percentile of latency", "ns");
  }
  return document;
}

}  // namespace rocelab
