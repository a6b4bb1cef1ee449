#include "common/text.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

#include "common/error.hpp"

namespace rocelab {
namespace {

/// The Levenshtein distance: how many characters must be inserted, deleted or replaced.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  // One row of the usual table of distances, updated in place for each letter of `from`.
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    // `diagonal` is the previous row's entry in the previous column.
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replace_cost = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replace_cost, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:=@,+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

Words split(std::string_view text, char separator) {
  Words pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

bool has(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

Words words_of(std::string_view text) {
  Words words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size())))
    words.emplace_back(text.substr(0, text.find_first_of(" \t\r\n")));
  return words;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

std::string join(const Words& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string one_of(const Words& words) {
  if (words.size() < 2) return join(words, "");
  return join({words.begin(), words.end() - 1}, ", ") + " or " + words.back();
}

std::string suggest(std::string_view word, const Words& known) {
  const std::string typed = lowercase(word);
  const auto distance = [&](const std::string& other) { return edit_distance(typed, other); };
  const auto best = std::ranges::min_element(known, {}, distance);
  const std::size_t max_typos = typed.size() < 4 ? 1 : 2;
  if (best != known.end() && distance(*best) <= max_typos) {
    return fmt::format("did you mean {}?", *best);
  }
  return "use " + one_of(known);
}

std::size_t choose(std::string_view word, const Words& known) {
  const auto found = std::ranges::find(known, lowercase(trim(word)));
  if (found == known.end()) {
    throw InputError("\"{}\" is not a choice here; {}", word, suggest(word, known));
  }
  return static_cast<std::size_t>(found - known.begin());
}

std::uint64_t parse_whole(std::string_view text, std::uint64_t minimum, std::uint64_t maximum) {
  const std::optional<std::uint64_t> number = try_parse<std::uint64_t>(text);
  if (!number || *number < minimum || *number > maximum)
    throw InputError("\"{:.60}\" is not valid; use a whole number from {} to {}", text, minimum,
                     maximum);
  return *number;
}

double parse_number(std::string_view text, double minimum, double maximum) {
  const std::optional<double> number = try_parse<double>(text);
  if (!number || std::isnan(*number) || *number < minimum || *number > maximum)
    throw InputError("\"{:.60}\" is not valid; use a number from {:g} to {:g}", text, minimum,
                     maximum);
  return *number;
}

std::string csv_text(std::string_view text) {
  std::string cell(text);
  std::ranges::replace_if(cell, [](unsigned char c) { return c < ' '; }, ' ');
  // A spreadsheet reads a cell that starts with one of these as a formula, unless a quote leads it.
  if (trim(cell).find_first_of("=+-@") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",;\" ") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string shell_line(const Words& command) {
  Words quoted;
  for (const std::string& word : command) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

}  // namespace rocelab
