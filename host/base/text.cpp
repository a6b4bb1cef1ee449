#include "base/text.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/error.hpp"

namespace rocelab {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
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
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string join(const Words& words, std::string_view separator) {
  std::string text;
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (index > 0) text += separator;
    text += words[index];
  }
  return text;
}

std::string one_of(const Words& words) {
  if (words.size() < 2) return join(words, "");
  return join({words.begin(), words.end() - 1}, ", ") + " or " + words.back();
}

std::string suggest(std::string_view word, const Words& known) {
  const std::string typed = lowercase(word);
  const auto distance = [&](const std::string& other) { return edit_distance(typed, other); };
  const auto best = std::ranges::min_element(known, {}, distance);
  const std::size_t slips = typed.size() < 4 ? 1 : 2;
  if (best != known.end() && distance(*best) <= slips) {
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

std::string shell_line(const Words& command) {
  Words quoted;
  for (const std::string& word : command) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

}  // namespace rocelab
