#include "fabric/formats/sheet.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <regex>

namespace rocelab::fabric {
namespace {

/// Splits text into rows of cells, as RFC 4180 has it, with any line ends.
class Splitter {
 public:
  Splitter(std::string_view text, char separator) : left_(text), separator_(separator) {}

  bool at_end() const { return left_.empty(); }
  /// On which the latest row began.
  std::size_t line() const { return first_line_; }
  bool is_in_quotes() const { return quoted_; }

  Words next_row() {
    first_line_ = line_;
    Words cells(1);
    while (!left_.empty()) {
      const char letter = take();
      if (letter == '"' && quoted_ && left_.starts_with('"')) {
        cells.back() += take();
      } else if (letter == '"' && (quoted_ || trim(cells.back()).empty())) {
        quoted_ = !quoted_;
      } else if (letter == '\n' && !quoted_) {
        break;
      } else if (letter == separator_ && !quoted_) {
        cells.emplace_back();
      } else {
        cells.back() += letter;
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

  char take() {
    const char letter = left_.front();
    left_.remove_prefix(left_.starts_with("\r\n") ? 2 : 1);
    if (letter != '\r' && letter != '\n') return letter;
    ++line_;
    return '\n';
  }

  std::string_view left_;
  char separator_;
  std::size_t line_ = 1;
  std::size_t first_line_ = 1;
  bool quoted_ = false;
};

Words as_names(Words cells) {
  for (std::string& cell : cells) {
    cell = lowercase(cell);
    std::ranges::replace_if(cell, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  }
  return cells;
}

struct Header {
  Splitter rest;
  char separator;
  Words names;
};

Header find_header(const std::string& path, std::string_view text, const Words& columns) {
  constexpr std::size_t most_rows_above = 50;
  Words least_missing = columns;
  for (const char separator : {',', ';', '\t', '|'}) {
    for (Splitter rows(text, separator); !rows.at_end() && rows.line() <= most_rows_above;) {
      Words names = as_names(rows.next_row());
      Words missing = columns;
      std::erase_if(missing, [&](const std::string& column) {
        return std::ranges::count(names, column) > 0;
      });
      if (missing.empty()) return {rows, separator, std::move(names)};
      if (missing.size() < least_missing.size()) least_missing = std::move(missing);
    }
  }
  throw InputError("{}: has no column named {}; save it as CSV, with a header row that names {}",
                   path, one_of(least_missing), join(columns, ", "));
}

}  // namespace

bool Row::has_column(std::string_view name) const { return std::ranges::count(names_, name) > 0; }

std::optional<std::string> Row::text(std::string_view name) const {
  const auto column = std::ranges::find(names_, name);
  if (column == names_.end()) return {};
  if (std::find(column + 1, names_.end(), name) != names_.end())
    refuse(name, "two columns have this name; rename one");
  const std::string& cell = cells_[static_cast<std::size_t>(column - names_.begin())];
  constexpr std::array<std::string_view, 9> blanks{"",    "na",   "n/a",  "#n/a", "nan",
                                                   "nat", "null", "none", "-"};
  if (cell.size() <= 4 && std::ranges::count(blanks, lowercase(cell)) > 0) return {};
  return cell;
}

std::optional<double> Row::number(std::string_view name, double least, double most) const {
  const std::optional<std::string> typed = text(name);
  if (!typed) return {};
  std::string plain = typed->substr(typed->starts_with('+') ? 1 : 0);
  // Where commas part the cells, a point is a decimal one. Elsewhere either mark may be.
  static const std::regex either("[1-9][0-9]{0,2}[.,][0-9]{3}");
  static const std::regex grouped("[1-9][0-9]{0,2}(,[0-9]{3})+([.][0-9]*)?");
  const bool has_comma = plain.find(',') != std::string::npos;
  if (plain.size() < 40 && (has_comma || separator_ == ';')) {
    if (separator_ != ',' && std::regex_match(plain, either))
      refuse(name,
             fmt::format(
                 "\"{}\" could be thousands or a fraction; save numbers with no thousands mark",
                 *typed));
    if (std::regex_match(plain, grouped)) std::erase(plain, ',');
    std::ranges::replace(plain, ',', '.');
  }
  double value = 0;
  const char* const last = plain.data() + plain.size();
  const auto [end, error] = std::from_chars(plain.data(), last, value);
  if (error != std::errc{} || end != last || !std::isfinite(value) || value < least || value > most)
    refuse(name, fmt::format("\"{}\" will not do; use a number from {:.0f} to {:.0f}", *typed,
                             least, most));
  return value;
}

std::optional<std::uint64_t> Row::whole(std::string_view name, std::uint64_t most) const {
  const std::optional<double> value = number(name, 0, static_cast<double>(most));
  if (!value) return {};
  if (*value != std::floor(*value))
    refuse(name, fmt::format("{} is not a whole number; round it", *value));
  return static_cast<std::uint64_t>(*value);
}

void read_sheet(const std::string& path, std::string_view text, const Words& columns,
                const std::function<void(const Row&)>& visit) {
  auto [rows, separator, names] = find_header(path, text, columns);
  while (!names.empty() && names.back().empty()) names.pop_back();
  while (!rows.at_end()) {
    Words cells = rows.next_row();
    if (rows.is_in_quotes())
      throw InputError("{}:{}: a quote is never closed; close it, or remove it", path, rows.line());
    while (cells.size() > names.size() && cells.back().empty()) cells.pop_back();
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    if (cells.size() != names.size()) {
      throw InputError("{}:{}: has {} cells, and the header has {}; mend the row, or remove it",
                       path, rows.line(), cells.size(), names.size());
    }
    // Files that were joined end to end repeat it.
    if (lowercase(cells.front()) == names.front() && as_names(cells) == names) continue;
    visit(Row(path, rows.line(), names, cells, separator));
  }
}

}  // namespace rocelab::fabric
