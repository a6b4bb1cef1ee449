#include "fabric/formats/csv_reader.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace rocelab::fabric {
namespace {

/// Splits text into rows of cells by the rules of RFC 4180, but accepts any line endings.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : unread_(text), separator_(separator) {}

  bool at_end() const { return unread_.empty(); }
  /// The line on which the last row began.
  std::size_t line() const { return row_start_line_; }
  bool is_in_quotes() const { return in_quotes_; }

  Words next_row() {
    row_start_line_ = line_;
    Words cells(1);
    while (!unread_.empty()) {
      const char ch = take();
      if (ch == '"' && in_quotes_ && unread_.starts_with('"')) {
        cells.back() += take();
      } else if (ch == '"' && (in_quotes_ || trim(cells.back()).empty())) {
        in_quotes_ = !in_quotes_;
      } else if (ch == '\n' && !in_quotes_) {
        break;
      } else if (ch == separator_ && !in_quotes_) {
        cells.emplace_back();
      } else {
        cells.back() += ch;
      }
    }
    for (std::string& cell : cells) cell = trimmed(cell);
    return cells;
  }

 private:
  static std::string trimmed(std::string_view cell) {
    constexpr std::string_view unbreakable_space = "\xc2\xa0";
    for (cell = trim(cell); cell.starts_with(unbreakable_space);) cell = trim(cell.substr(2));
    while (cell.ends_with(unbreakable_space)) cell = trim(cell.substr(0, cell.size() - 2));
    return std::string(cell);
  }

  /// Consumes one character. Any line ending is returned as a single newline.
  char take() {
    const char ch = unread_.front();
    unread_.remove_prefix(unread_.starts_with("\r\n") ? 2 : 1);
    if (ch != '\r' && ch != '\n') return ch;
    ++line_;
    return '\n';
  }

  std::string_view unread_;
  char separator_;
  std::size_t line_ = 1;
  std::size_t row_start_line_ = 1;
  bool in_quotes_ = false;
};

Words as_column_names(Words cells) {
  for (std::string& cell : cells) {
    cell = lowercase(cell);
    std::ranges::replace_if(cell, [](char ch) { return ch == ' ' || ch == '-'; }, '_');
  }
  return cells;
}

struct Header {
  /// Positioned at the row after the header.
  Splitter rest;
  char separator;
  Words names;
};

/// Finds the header row, and with it the separator, by trying each separator in turn.
Header find_header(const std::string& path, std::string_view text, const Words& columns) {
  constexpr std::size_t max_header_line = 50;
  Words fewest_missing = columns;
  for (const char separator : {',', ';', '\t', '|'}) {
    for (Splitter rows(text, separator); !rows.at_end() && rows.line() <= max_header_line;) {
      Words names = as_column_names(rows.next_row());
      Words missing = columns;
      std::erase_if(missing, [&](const std::string& column) { return has(names, column); });
      if (missing.empty()) return {rows, separator, std::move(names)};
      if (missing.size() < fewest_missing.size()) fewest_missing = std::move(missing);
    }
  }
  throw InputError("{}: has no column named {}; save it as CSV, with a header row that names {}",
                   path, one_of(fewest_missing), join(columns, ", "));
}

}  // namespace

std::optional<std::string> CsvRow::text(std::string_view name) const {
  const auto column = std::ranges::find(column_names_, name);
  if (column == column_names_.end()) return {};
  if (std::find(column + 1, column_names_.end(), name) != column_names_.end())
    refuse(name, "two columns have this name; rename one");
  const std::string& cell = cells_[static_cast<std::size_t>(column - column_names_.begin())];
  constexpr std::array<std::string_view, 9> placeholders{"",    "na",   "n/a",  "#n/a", "nan",
                                                         "nat", "null", "none", "-"};
  if (cell.size() <= 4 && std::ranges::count(placeholders, lowercase(cell)) > 0) return {};
  return cell;
}

std::optional<double> CsvRow::number(std::string_view name, double min, double max) const {
  const std::optional<std::string> cell = text(name);
  if (!cell) return {};
  std::string plain = cell->substr(cell->starts_with('+') ? 1 : 0);
  // In a comma-separated file, a dot is the decimal mark. With other separators, either a dot or a
  // comma may be, so a number such as "1,500" is ambiguous.
  static const std::regex ambiguous("[1-9][0-9]{0,2}[.,][0-9]{3}");
  static const std::regex with_thousands_commas("[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]*)?");
  const bool has_comma = plain.find(',') != std::string::npos;
  if (plain.size() < 40 && (has_comma || separator_ == ';')) {
    if (separator_ != ',' && std::regex_match(plain, ambiguous))
      refuse(name,
             fmt::format("\"{}\" could be thousands or a fraction; remove thousands separators",
                         *cell));
    if (std::regex_match(plain, with_thousands_commas)) std::erase(plain, ',');
    std::ranges::replace(plain, ',', '.');
  }
  double value = 0;
  const char* const last = plain.data() + plain.size();
  const auto [end, error] = std::from_chars(plain.data(), last, value);
  if (error != std::errc{} || end != last || !std::isfinite(value) || value < min || value > max)
    refuse(name,
           fmt::format("\"{}\" is invalid; use a number from {:.0f} to {:.0f}", *cell, min, max));
  return value;
}

std::optional<std::uint64_t> CsvRow::whole(std::string_view name, std::uint64_t max) const {
  const std::optional<double> value = number(name, 0, static_cast<double>(max));
  if (!value) return {};
  if (*value != std::floor(*value))
    refuse(name, fmt::format("{} is not a whole number; round it", *value));
  return static_cast<std::uint64_t>(*value);
}

void read_csv(const std::string& path, std::string_view text, const Words& columns,
              const std::function<void(const CsvRow&)>& visit) {
  auto [rows, separator, names] = find_header(path, text, columns);
  while (!names.empty() && names.back().empty()) names.pop_back();
  while (!rows.at_end()) {
    Words cells = rows.next_row();
    if (rows.is_in_quotes())
      throw InputError("{}:{}: a quote is never closed; close it, or remove it", path, rows.line());
    while (cells.size() > names.size() && cells.back().empty()) cells.pop_back();
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    if (cells.size() != names.size()) {
      throw InputError("{}:{}: has {} cells, and the header has {}; correct or remove the row",
                       path, rows.line(), cells.size(), names.size());
    }
    // Skip a repeated header, which results from concatenating files.
    if (lowercase(cells.front()) == names.front() && as_column_names(cells) == names) continue;
    visit(CsvRow(path, rows.line(), names, cells, separator));
  }
}

}  // namespace rocelab::fabric
