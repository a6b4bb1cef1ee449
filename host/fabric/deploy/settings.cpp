#include "fabric/deploy/settings.hpp"

#include <algorithm>

#include "common/config/json.hpp"

namespace rocelab::fabric {
namespace {

void add_json(const Json& json, const Words& path, std::set<Words>& settings) {
  if (json.is_object() && !json.empty()) {
    for (const auto& [key, value] : json.items()) {
      Words child_path = path;
      child_path.push_back(key);
      add_json(value, child_path, settings);
    }
    return;
  }
  // An empty object becomes a statement that consists of its keys alone.
  Words setting = path;
  if (!json.is_object())
    setting.push_back(json.is_string() ? json.get<std::string>() : json.dump());
  settings.insert(std::move(setting));
}

/// Expands a list or a range: "swp1-3,7" becomes swp1, swp2, swp3 and swp7. Other words are
/// returned unchanged.
Words expand_ranges(const std::string& word) {
  constexpr const char* digits = "0123456789";
  const std::string stem = word.starts_with("swp") ? "swp" : "";
  Words words;
  for (std::string part : split(word, ',')) {
    if (part.starts_with(stem)) part.erase(0, stem.size());
    const Words ends = split(part, '-');
    const auto is_short_number = [&](const std::string& end) {
      return !end.empty() && end.size() < 4 && end.find_first_not_of(digits) == std::string::npos;
    };
    if (ends.size() > 2 || !std::ranges::all_of(ends, is_short_number)) return {word};
    for (int number = std::stoi(ends.front()); number <= std::stoi(ends.back()); ++number)
      words.push_back(stem + std::to_string(number));
  }
  return words;
}

/// Adds a command of NVUE, the CLI of Cumulus Linux, as one statement for each combination of the
/// ranges in `words`. The words before index `from` are already expanded.
void add_nvue(Words words, std::size_t from, std::set<Words>& settings) {
  constexpr std::size_t limit = 1'000'000;
  if (settings.size() > limit || words.size() > 64)
    throw InputError(
        "is past the limit of {} settings of 64 words; check that it is the right file", limit);
  if (from == words.size()) {
    settings.insert(std::move(words));
    return;
  }
  std::erase_if(words[from], [](char ch) { return ch == '\'' || ch == '"'; });
  for (const std::string& word : expand_ranges(words[from])) {
    words[from] = word;
    add_nvue(words, from + 1, settings);
  }
}

/// Whether a line sets nothing: a comment, an `exit`, a shell's `set`, or an NVUE command other
/// than `nv set`.
bool is_ignored_line(const Words& words) {
  return words.empty() || words[0].starts_with('!') || words[0].starts_with('#') ||
         words[0].starts_with("exit") || words[0] == "set" ||
         (words.size() > 1 && words[0] == "nv" && words[1] != "set");
}

}  // namespace

std::set<Words> settings_in(const Source& source) {
  std::set<Words> settings;
  if (source.path.ends_with(".json")) {
    add_json(parse_json(source.text, source.path, "save the configuration again"), {}, settings);
    return settings;
  }
  const bool nests_by_indentation = !source.path.ends_with(".sh");
  // The lines that enclose the current one: the indentation and the full statement of each.
  std::vector<std::pair<std::size_t, Words>> parents;
  for (const std::string_view line : lines_of(source.text)) {
    Words words = words_of(line);
    if (is_ignored_line(words)) continue;
    if (words[0] == "nv") {
      at_place(source.path, [&] { add_nvue(words, 0, settings); });
      continue;
    }
    const std::size_t depth = nests_by_indentation ? line.find_first_not_of(" \t") : 0;
    while (!parents.empty() && parents.back().first >= depth) parents.pop_back();
    if (!parents.empty())
      words.insert(words.begin(), parents.back().second.begin(), parents.back().second.end());
    settings.insert(parents.emplace_back(depth, std::move(words)).second);
  }
  return settings;
}

}  // namespace rocelab::fabric
