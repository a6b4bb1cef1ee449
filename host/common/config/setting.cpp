#include "common/config/setting.hpp"

#include <algorithm>

#include <toml++/toml.h>

#include "common/config/override.hpp"
#include "common/files.hpp"

namespace rocelab {
namespace {

// toml++ recurses once for each part of a dotted key, so a very long key could overflow the stack.
constexpr std::ptrdiff_t max_dots_in_line = 200;

/// Advice for a line that is not valid TOML, covering the most common mistakes.
std::string cure_for(std::string_view line) {
  if (line.find("\u201c") != std::string_view::npos ||
      line.find("\u2018") != std::string_view::npos) {
    return "use straight quotes";
  }
  const std::size_t equals = line.find('=');
  if (equals != std::string_view::npos && line.find_first_of("\"'[") == std::string_view::npos) {
    const std::string_view value = trim(line.substr(equals + 1, line.find('#') - equals - 1));
    if (!value.empty() && value.size() < 40) {
      return fmt::format("words and quantities need quotes, as in \"{}\"", value);
    }
  }
  return "correct the TOML on that line";
}

/// Converts every key to lower case, recursively.
void lowercase_keys(toml::node& node, const std::string& path) {
  if (toml::array* const list = node.as_array()) {
    for (toml::node& item : *list) lowercase_keys(item, path);
  }
  toml::table* const table = node.as_table();
  if (table == nullptr) return;
  Words mixed_case;
  for (auto&& [key, value] : *table) {
    lowercase_keys(value, path);
    if (lowercase(key.str()) != key.str()) mixed_case.emplace_back(key.str());
  }
  for (const std::string& key : mixed_case) {
    toml::node& value = table->at(key);
    if (table->contains(lowercase(key)))
      throw InputError("{}:{}: {} is there twice, in different letter case; spell it one way", path,
                       value.source().begin.line, key);
    value.visit([&](auto& typed_value) { table->insert(lowercase(key), std::move(typed_value)); });
    table->erase(key);
  }
}

}  // namespace

struct Setting::Node {
  /// Keeps the parsed file alive, since `value` points into it.
  std::shared_ptr<const toml::table> file;
  const toml::node* value;
  /// The file's path.
  std::string path;
  /// The value's dotted key, such as "receiver.jitter".
  std::string name;

  Setting child(const toml::node& node, std::string_view key) const {
    std::string dotted_key = name + (name.empty() || key.empty() ? "" : ".") + std::string(key);
    return Setting(std::make_shared<Node>(Node{file, &node, path, std::move(dotted_key)}));
  }

  const toml::table& table(const Setting& self) const {
    if (!value->is_table()) self.refuse("must be one table; write it under a line [{}]", name);
    return *value->as_table();
  }
};

Setting Setting::read(const std::string& path) { return parse(read_text_file(path), path); }

Setting Setting::parse(std::string_view text, const std::string& path,
                       const std::vector<Override>& overrides) {
  const std::vector<std::string_view> lines = lines_of(text);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = trim(lines[index]);
    if (!line.starts_with('#') && std::ranges::count(line, '.') > max_dots_in_line) {
      throw InputError("{}:{}: has more than {} dots; split the line", path, index + 1,
                       max_dots_in_line);
    }
  }
  try {
    auto file = std::make_shared<toml::table>(toml::parse(text));
    lowercase_keys(*file, path);
    for (const Override& change : overrides) at_place(path, [&] { apply_override(change, *file); });
    const toml::node* top = file.get();
    return Setting(std::make_shared<Node>(Node{std::move(file), top, path, ""}));
  } catch (const toml::parse_error& error) {
    const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
    const std::string_view cause = error.description();
    const bool is_duplicate = cause.find("redefine") != std::string_view::npos;
    const bool is_bad_utf8 = cause.find("utf-8") != std::string_view::npos;
    throw InputError("{}:{}: {}; {}", path, line, cause,
                     is_duplicate  ? "keep one of them"
                     : is_bad_utf8 ? "save the file as UTF-8"
                                   : cure_for(lines[line - 1]));
  }
}

std::string Setting::place() const {
  if (node_->name.empty()) return node_->path;
  const auto line = node_->value->source().begin.line;
  // An Override has no line.
  return line == 0 ? fmt::format("{}: {}", node_->path, node_->name)
                   : fmt::format("{}:{}: {}", node_->path, line, node_->name);
}

void Setting::allow_only(const Words& known, std::string_view what) const {
  for (const auto& [key, value] : node_->table(*this)) {
    if (!has(known, key.str())) {
      throw InputError("{} is not {}; {}", node_->child(value, key.str()).place(), what,
                       suggest(key.str(), known));
    }
  }
}

std::optional<Setting> Setting::find(std::string_view key) const {
  const toml::node* value = node_->table(*this).get(key);
  if (value == nullptr) return {};
  return node_->child(*value, key);
}

Setting Setting::require(std::string_view key, std::string_view example) const {
  const std::optional<Setting> found = find(key);
  if (!found) refuse("{0} is missing; add a line such as {0} = {1}", key, example);
  return *found;
}

std::vector<Setting> Setting::all(std::string_view key) const {
  const std::optional<Setting> found = find(key);
  return found ? found->items() : std::vector<Setting>{};
}

Duration Setting::duration(Duration minimum, Duration maximum) const {
  const Duration value = duration();
  if (value < minimum || value > maximum)
    refuse("is {}; use {} to {}", to_text(value), to_text(minimum), to_text(maximum));
  return value;
}

double Setting::share() const { return parsed(parse_share); }

bool Setting::is_list() const { return node_->value->is_array(); }

std::vector<Setting> Setting::items() const {
  if (!is_list()) return {*this};
  std::vector<Setting> items;
  for (const toml::node& item : *node_->value->as_array()) items.push_back(node_->child(item, ""));
  return items;
}

std::string Setting::text() const {
  const auto* value = node_->value->as_string();
  if (value == nullptr) refuse("must be text; put it in quotes");
  if (value->get().find('\0') != std::string::npos) refuse("holds a NUL character; remove it");
  return value->get();
}

std::string Setting::scalar() const {
  if (const auto* whole = node_->value->as_integer()) return std::to_string(whole->get());
  if (const auto* real = node_->value->as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* truth = node_->value->as_boolean()) return truth->get() ? "true" : "false";
  if (!node_->value->is_string()) refuse("must be a single number, or text in quotes");
  return text();
}

std::int64_t Setting::integer(std::int64_t minimum, std::int64_t maximum) const {
  const std::string typed = scalar();
  const std::optional<std::int64_t> value = try_parse<std::int64_t>(typed);
  if (!value || *value < minimum || *value > maximum)
    refuse("is {}; use a whole number from {} to {}", typed, minimum, maximum);
  return *value;
}

std::size_t Setting::choice(const Words& known) const {
  return parsed([&](std::string_view word) { return choose(word, known); });
}

void check_format(const Setting& file) {
  const std::optional<Setting> format = file.find("format");
  if (format && format->integer(1, 1'000'000) != 1) {
    format->refuse("this release reads format 1; upgrade rocelab");
  }
}

}  // namespace rocelab
