#include "fabric/deploy/settings.hpp"

#include <algorithm>
#include <cctype>

#include "config/json.hpp"

namespace rocelab::fabric {
namespace {

void add_json(const Json& json, const Words& path, std::set<Words>& settings) {
  if (json.is_object() && !json.empty()) {
    for (const auto& [key, value] : json.items()) {
      Words longer = path;
      longer.push_back(key);
      add_json(value, longer, settings);
    }
    return;
  }
  // An entry with no value stands for itself, also once it has gained some.
  Words setting = path;
  if (!json.is_object())
    setting.push_back(json.is_string() ? json.get<std::string>() : json.dump());
  settings.insert(std::move(setting));
}

/// "swp1-3,7" is four words, and "3,4" two. Any other word is itself.
Words spelt_out(const std::string& word) {
  constexpr const char* digits = "0123456789";
  const std::string stem = word.starts_with("swp") ? "swp" : "";
  Words words;
  for (std::string part : split(word, ',')) {
    if (part.starts_with(stem)) part.erase(0, stem.size());
    const Words ends = split(part, '-');
    const auto is_small = [&](const std::string& end) {
      return !end.empty() && end.size() < 4 && end.find_first_not_of(digits) == std::string::npos;
    };
    if (ends.size() > 2 || !std::ranges::all_of(ends, is_small)) return {word};
    for (int number = std::stoi(ends.front()); number <= std::stoi(ends.back()); ++number)
      words.push_back(stem + std::to_string(number));
  }
  return words;
}

void add_nvue(Words words, std::size_t from, std::set<Words>& settings) {
  constexpr std::size_t most = 1'000'000;
  if (settings.size() > most || words.size() > 64)
    throw InputError(
        "is past the limit of {} settings of 64 words; check that it is the right file", most);
  if (from == words.size()) {
    settings.insert(std::move(words));
    return;
  }
  std::erase_if(words[from], [](char letter) { return letter == '\'' || letter == '"'; });
  for (const std::string& word : spelt_out(words[from])) {
    words[from] = word;
    add_nvue(words, from + 1, settings);
  }
}

bool sets_nothing(const Words& words) {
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
  const bool nests = !source.path.ends_with(".sh");
  std::vector<std::pair<std::size_t, Words>> above;
  for (const std::string_view line : lines_of(source.text)) {
    Words words = words_of(line);
    if (sets_nothing(words)) continue;
    if (words[0] == "nv") {
      at_place(source.path, [&] { add_nvue(words, 0, settings); });
      continue;
    }
    const std::size_t depth = nests ? line.find_first_not_of(" \t") : 0;
    while (!above.empty() && above.back().first >= depth) above.pop_back();
    if (!above.empty())
      words.insert(words.begin(), above.back().second.begin(), above.back().second.end());
    settings.insert(above.emplace_back(depth, std::move(words)).second);
  }
  return settings;
}

}  // namespace rocelab::fabric
