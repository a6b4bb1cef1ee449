#include "workflows/sweep/sweep_result.hpp"

#include "common/config/json.hpp"

namespace rocelab {
namespace {

using Kind = Amount::Kind;

/// Converts to ns, bytes or bit/s, the units of all other columns.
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

/// Builds the output rows. Each axis has a column with its values as typed. If they have a unit, a
/// second column has them as plain numbers, for plotting.
class Cells {
 public:
  explicit Cells(const SweepResult& result)
      : result_(result), columns_(column_names(result.grid.flow_count())) {
    for (const Axis& axis : result.grid.axes()) {
      std::optional<Kind>& unit = units_.emplace_back();
      for (const std::string& value : axis.values) {
        const std::optional<Amount>& amount = amounts_[value] = amount_of(value);
        if (!unit && amount && amount->has_unit()) unit = amount->kind;
      }
    }
  }

  /// A point's cells, keyed by column name, in column order.
  Json of(std::size_t point) const {
    Json cells = Json::object();
    const Words values = result_.grid.values(point);
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      const std::string& key = result_.grid.axes()[axis].key;
      const std::optional<Amount>& amount = amounts_.at(values[axis]);
      cells[key] = amount && !amount->has_unit() ? number_of(*amount) : Json(values[axis]);
      if (const std::optional<Kind>& unit = units_[axis])
        cells[key + suffix_of(*unit)] =
            amount && amount->kind == unit ? number_of(*amount) : Json();
    }
    const Json row = Json::parse(result_.rows[point]);
    for (const std::string& name : columns_) cells[name] = row.at(name);
    return cells;
  }

 private:
  const SweepResult& result_;
  Words columns_;
  /// For each axis, the kind of its first value that has a unit.
  std::vector<std::optional<Kind>> units_;
  /// Every value of every axis, parsed, and keyed by its text.
  std::map<std::string, std::optional<Amount>> amounts_;
};

std::string csv_cell(const Json& cell) {
  if (cell.is_string()) return csv_text(cell.get<std::string>());
  return cell.is_null() ? "" : cell.dump();
}

}  // namespace

std::map<std::string, std::size_t> count_outcomes(const SweepResult& result) {
  std::map<std::string, std::size_t> counts;
  for (const Row& row : result.rows) ++counts[outcome_of(row, result.grid)];
  return counts;
}

std::string to_csv(const SweepResult& result) {
  const Cells cells(result);
  std::string text;
  for (std::size_t point = 0; point < result.rows.size(); ++point) {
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

std::string to_json(const SweepResult& result, const std::string& engine, std::uint64_t seed) {
  Json json{{"format", format_version}, {"engine", engine}, {"seed", seed}};
  for (const Axis& axis : result.grid.axes()) json["varied"].push_back(axis.key);
  json["outcomes"] = count_outcomes(result);
  // Serialise one point at a time, one per line, so that a large grid needs little memory.
  const auto one_line = [](const Json& part) {
    return part.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text = one_line(json);
  // Replace the closing brace, to append the points to the same object.
  text.back() = ',';
  text += "\"points\":[";
  const Cells cells(result);
  for (std::size_t point = 0; point < result.rows.size(); ++point)
    text += (point == 0 ? "\n" : ",\n") + one_line(cells.of(point));
  return text + "\n]}\n";
}

}  // namespace rocelab
