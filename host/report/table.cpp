#include "report/table.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab {

std::string table(const std::vector<Words>& rows) {
  std::vector<std::size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Words& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("  {:<{}}", row[column], widths[column]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; }, ' ');
  return text;
}

std::string title_of(const std::string& check, const std::optional<DeviceId>& device) {
  return check + (device && device->named() ? " of " + device->name : "");
}

std::string footer(const Provenance& provenance) {
  return fmt::format("\nMeasured with the {} engine, seed {}.\n", provenance.engine,
                     provenance.seed);
}

}  // namespace rocelab
