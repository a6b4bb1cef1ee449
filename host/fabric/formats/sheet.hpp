#pragma once

#include <functional>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "wire/units.hpp"

namespace rocelab::fabric {

/// One row of a table, whose accessors throw an InputError that names the line and the column.
class Row {
 public:
  Row(const std::string& path, std::size_t line, const Words& names, const Words& cells,
      char separator)
      : path_(path), line_(line), names_(names), cells_(cells), separator_(separator) {}

  std::size_t line() const { return line_; }
  /// "jobs.csv:12".
  std::string place() const { return fmt::format("{}:{}", path_, line_); }
  bool has_column(std::string_view name) const;
  /// Empty if the table lacks the column, or the cell is blank or says that it has no value.
  std::optional<std::string> text(std::string_view name) const;
  std::optional<double> number(std::string_view name, double least, double most) const;
  std::optional<std::uint64_t> whole(std::string_view name, std::uint64_t most) const;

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
  const Words& names_;
  const Words& cells_;
  char separator_;
};

/// Reads a table as programs and spreadsheets save it: with commas, semicolons or tabs, quotes,
/// rows above its header, and empty rows. The header is the first row that names all of `columns`,
/// in any order and letter case. Throws InputError.
void read_sheet(const std::string& path, std::string_view text, const Words& columns,
                const std::function<void(const Row&)>& visit);

}  // namespace rocelab::fabric
