#include "config/override.hpp"

#include <algorithm>
#include <span>

namespace rocelab {
namespace {

using Path = std::span<const std::string>;

/// Readers take numbers from text too, so only what they cannot is given to the TOML parser.
void assign(toml::table& table, const std::string& key, const std::string& value) {
  if (!value.starts_with('[') && !value.starts_with("0x")) {
    table.insert_or_assign(key, value);
    return;
  }
  if (value.find_first_of("{\n") != std::string::npos)
    throw InputError("{} is not a list of plain values; write one as in [3, 26]", value);
  try {
    const toml::table parsed = toml::parse("value = " + value);
    parsed.at("value").visit([&](const auto& node) { table.insert_or_assign(key, node); });
  } catch (const toml::parse_error&) {
    throw InputError("{} is not a list or a number; write one as in [3, 26] or 0xff", value);
  }
}

/// Those under a key: one table, or a list of them.
std::vector<toml::table*> tables_in(toml::node& node, const std::string& key) {
  if (node.is_table()) return {node.as_table()};
  if (!node.is_array_of_tables())
    throw InputError("{} is not a table, and has no keys; end the key there", key);
  std::vector<toml::table*> tables;
  for (toml::node& item : *node.as_array()) tables.push_back(item.as_table());
  return tables;
}

toml::table* chosen(const std::vector<toml::table*>& tables, const std::string& key,
                    const std::string& choice) {
  Words known;
  for (std::size_t index = 0; index < tables.size(); ++index) {
    known.push_back((*tables[index])["name"].value_or(std::to_string(index)));
    if (known.back() == choice) return tables[index];
  }
  for (std::size_t index = 0; index < tables.size(); ++index) {
    if (std::to_string(index) == choice) return tables[index];
  }
  throw InputError("has no {} {}; {}", key, choice, suggest(choice, known));
}

void set_key(toml::table& table, const std::string& key, const Override& change) {
  const toml::node* const old = table.get(key);
  if (old != nullptr && old->source().begin.line == 0)
    throw InputError("{} is set twice; keep one", join(change.path, "."));
  assign(table, key, change.value);
}

}  // namespace

void apply_override(const Override& change, toml::table& file) {
  const Path path = change.path;
  std::vector<toml::table*> tables{&file};
  if (path.size() > 1) {
    toml::node& node = file.insert(path.front(), toml::table()).first->second;
    tables = tables_in(node, path.front());
  }
  if (path.size() > 2) {
    // A name may have dots of its own.
    const std::string choice = join({path.begin() + 1, path.end() - 1}, ".");
    tables = {chosen(tables, path.front(), choice)};
  }
  for (toml::table* const table : tables) set_key(*table, path.back(), change);
}

}  // namespace rocelab
