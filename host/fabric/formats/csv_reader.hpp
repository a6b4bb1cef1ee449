#pragma once

#include <functional>
#include <optional>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rocelab::fabric {

/// One row of a CSV file. Its accessors throw an InputError that names the line and the column.
class CsvRow {
 public:
  CsvRow(const std::string& path, std::size_t line, const Words& names, const Words& cells,
         char separator)
      : path_(path), line_(line), column_names_(names), cells_(cells), separator_(separator) {}

  std::size_t line() const { return line_; }
  /// The row's location, such as "jobs.csv:12".
  std::string place() const { return fmt::format("{}:{}", path_, line_); }
  bool has_column(std::string_view name) const { return has(column_names_, name); }
  /// Returns nothing if the column is missing, or if the cell is blank or a placeholder such as
  /// "N/A".
  std::optional<std::string> text(std::string_view name) const;
  std::optional<double> number(std::string_view name, double min, double max) const;
  /// As `number`, for a whole number from 0 to `max`.
  std::optional<std::uint64_t> whole(std::string_view name, std::uint64_t max) const;

  /// Returns `*value`. If it is empty, throws an error that names the column.
  template <typename Value>
  Value required(std::string_view name, const std::optional<Value>& value) const {
    if (!value) refuse(name, "is empty; fill it in, or remove the row");
    return *value;
  }
  [[noreturn]] void refuse(std::string_view name, const std::string& why) const {
    throw InputError("{}: {}: {}", place(), name, why);
  }

 private:
  const std::string& path_;
  std::size_t line_;
  const Words& column_names_;
  const Words& cells_;
  char separator_;
};

/// Calls `visit` for each data row of a CSV file. It accepts what programs and spreadsheets
/// commonly save: commas, semicolons, tabs or bars as separators, quoted cells, titles above the
/// header, and empty rows. The header is the first row that names all of `columns`, in any order
/// and letter case. Throws InputError.
void read_csv(const std::string& path, std::string_view text, const Words& columns,
              const std::function<void(const CsvRow&)>& visit);

}  // namespace rocelab::fabric
