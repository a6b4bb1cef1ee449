#include "sweep/sheet.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "report/table.hpp"

namespace rocelab {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Amount::Kind;

constexpr std::size_t most_rows_shown = 20;

/// In ns, bytes and bit/s, as every other figure is.
Json number_of(const Amount& amount) {
  const auto count = static_cast<std::uint64_t>(amount.count);
  const std::uint64_t scale = amount.kind == Kind::time      ? 1'000
                              : amount.kind == Kind::decimal ? 1'000'000'000
                                                             : 1;
  if (count % scale == 0) return count / scale;
  return static_cast<double>(count) / static_cast<double>(scale);
}

const char* suffix_of(Kind kind) {
  return kind == Kind::time   ? "_ns"
         : kind == Kind::rate ? "_bps"
         : kind == Kind::size ? "_bytes"
                              : "";
}

/// The cells of a sweep. An axis has a column of its values as typed and, if they have a unit, one
/// more that can be plotted.
class Cells {
 public:
  explicit Cells(const Sheet& sheet) : sheet_(sheet), figures_(figure_names(sheet.grid.flows())) {
    for (const Axis& axis : sheet.grid.axes()) {
      std::optional<Kind>& unit = units_.emplace_back();
      for (const std::string& value : axis.values) {
        const std::optional<Amount>& amount = amounts_[value] = amount_of(value);
        if (!unit && amount && amount->kind > Kind::decimal) unit = amount->kind;
      }
    }
  }

  /// By the names of the columns, in their order.
  Json of(std::size_t point) const {
    Json cells = Json::object();
    const Words values = sheet_.grid.values(point);
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      const std::string& key = sheet_.grid.axes()[axis].key;
      const std::optional<Amount>& amount = amounts_.at(values[axis]);
      cells[key] =
          amount && amount->kind <= Kind::decimal ? number_of(*amount) : Json(values[axis]);
      if (const std::optional<Kind>& unit = units_[axis])
        cells[key + suffix_of(*unit)] =
            amount && amount->kind == unit ? number_of(*amount) : Json();
    }
    const Json row = Json::parse(sheet_.rows[point]);
    for (const std::string& name : figures_) cells[name] = row.at(name);
    return cells;
  }

 private:
  const Sheet& sheet_;
  Words figures_;
  std::vector<std::optional<Kind>> units_;
  std::map<std::string, std::optional<Amount>> amounts_;
};

std::string csv_cell(const Json& cell) {
  if (cell.is_string()) return csv_text(cell.get<std::string>());
  return cell.is_null() ? "" : cell.dump();
}

Words summary_of(const Sheet& sheet, std::size_t point) {
  const Json row = Json::parse(sheet.rows[point]);
  const auto time = [](const Json& ns) {
    return ns.is_number() ? to_text(Duration(std::llround(ns.get<double>() * 1000))) : "-";
  };
  const Json& goodput = row["goodput_bps"];
  Words cells = sheet.grid.values(point);
  cells.insert(cells.end(),
               {csv_cell(row["outcome"]), time(row["completion_ns"]),
                goodput.is_number() ? to_text(Rate{goodput.get<std::uint64_t>()}) : "-",
                time(row["latency_p99_ns"]), csv_cell(row["retransmitted"])});
  return cells;
}

}  // namespace

std::map<std::string, std::size_t> count_outcomes(const Sheet& sheet) {
  std::map<std::string, std::size_t> counts;
  for (const Row& row : sheet.rows) ++counts[outcome_of(row, sheet.grid)];
  return counts;
}

std::string to_csv(const Sheet& sheet) {
  const Cells cells(sheet);
  std::string text;
  for (std::size_t point = 0; point < sheet.rows.size(); ++point) {
    const Json row = cells.of(point);
    Words names;
    Words line;
    for (const auto& [name, cell] : row.items()) {
      if (point == 0) names.push_back(csv_text(name));
      line.push_back(csv_cell(cell));
    }
    if (point == 0) text += join(names, ",") + "\n";
    text += join(line, ",") + "\n";
  }
  return text;
}

std::string to_text(const Sheet& sheet, const Provenance& provenance) {
  if (!sheet.path) return to_csv(sheet);
  Words counts;
  for (const auto& [outcome, count] : count_outcomes(sheet))
    counts.push_back(fmt::format("{} {}", count, outcome));

  std::vector<Words> rows(1);
  std::ranges::transform(sheet.grid.axes(), std::back_inserter(rows[0]), &Axis::key);
  const bool seeds = std::ranges::count(rows[0], "seed") > 0;
  rows[0].insert(rows[0].end(), {"outcome", "completed", "goodput", "99% within", "resent"});
  for (std::size_t point = 0; point < std::min(sheet.rows.size(), most_rows_shown); ++point)
    rows.push_back(summary_of(sheet, point));
  if (sheet.rows.size() > most_rows_shown)
    rows.push_back({fmt::format("({} more)", sheet.rows.size() - most_rows_shown)});

  std::string problem;
  for (std::size_t point = 0; point < sheet.rows.size() && problem.empty(); ++point) {
    const Json problems = Json::parse(sheet.rows[point])["problems"];
    if (problems.is_string() && !problems.get<std::string>().empty()) {
      problem = fmt::format("\nThe first problem, with {}:\n  {}\n", sheet.grid.label(point),
                            problems.get<std::string>());
    }
  }
  return fmt::format("Sweep: {}. Every figure is in {}.\n\n{}{}{}", join(counts, ", "), *sheet.path,
                     table(rows), problem,
                     seeds ? fmt::format("\nMeasured with the {} engine.\n", provenance.engine)
                           : footer(provenance));
}

std::string to_json(const Sheet& sheet, const Provenance& provenance) {
  Json json{{"format", 1}, {"engine", provenance.engine}, {"seed", provenance.seed}};
  for (const Axis& axis : sheet.grid.axes()) json["varied"].push_back(axis.key);
  json["outcomes"] = count_outcomes(sheet);
  // A line for each point keeps a large grid's document small, in memory too.
  const auto dump = [](const Json& part) {
    return part.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text = dump(json);
  text.back() = ',';
  text += "\"points\":[";
  const Cells cells(sheet);
  for (std::size_t point = 0; point < sheet.rows.size(); ++point)
    text += (point == 0 ? "\n" : ",\n") + dump(cells.of(point));
  return text + "\n]}\n";
}

}  // namespace rocelab
