#include "common/config/override.hpp"

namespace rocelab {
namespace {

/// Stores the value as a string, since Setting also reads numbers from strings. Only lists and
/// hexadecimal numbers need the TOML parser.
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

/// The tables that a key holds: either one table or an array of tables.
std::vector<toml::table*> tables_in(toml::node& node, const std::string& key) {
  if (node.is_table()) return {node.as_table()};
  if (!node.is_array_of_tables())
    throw InputError("{} is not a table, and has no keys; end the key there", key);
  std::vector<toml::table*> tables;
  for (toml::node& item : *node.as_array()) tables.push_back(item.as_table());
  return tables;
}

/// Selects one of `tables` by its `name` key, or failing that by its index.
toml::table* select_table(const std::vector<toml::table*>& tables, const std::string& key,
                          const std::string& selector) {
  Words table_names;
  for (std::size_t index = 0; index < tables.size(); ++index) {
    table_names.push_back((*tables[index])["name"].value_or(std::to_string(index)));
    if (table_names.back() == selector) return tables[index];
  }
  for (std::size_t index = 0; index < tables.size(); ++index) {
    if (std::to_string(index) == selector) return tables[index];
  }
  throw InputError("has no {} {}; {}", key, selector, suggest(selector, table_names));
}

void set_key(toml::table& table, const std::string& key, const Override& change) {
  const toml::node* const old = table.get(key);
  // A value with no source line was set by an earlier override.
  if (old != nullptr && old->source().begin.line == 0)
    throw InputError("{} is set twice; keep one", join(change.path, "."));
  assign(table, key, change.value);
}

}  // namespace

void apply_override(const Override& change, toml::table& file) {
  const Words& path = change.path;
  std::vector<toml::table*> tables{&file};
  if (path.size() > 1) {
    toml::node& node = file.insert(path.front(), toml::table()).first->second;
    tables = tables_in(node, path.front());
  }
  if (path.size() > 2) {
    // A name may have dots of its own.
    const std::string selector = join({path.begin() + 1, path.end() - 1}, ".");
    tables = {select_table(tables, path.front(), selector)};
  }
  for (toml::table* const table : tables) set_key(*table, path.back(), change);
}

}  // namespace rocelab
