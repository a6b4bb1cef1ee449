#include "common/config/toml_json.hpp"

#include <sstream>

#include <toml++/toml.h>

#include "common/text.hpp"

namespace rocelab {
namespace {

Json with_lowercase_keys(const Json& value) {
  if (!value.is_structured()) return value;
  Json result(value.type());
  for (const auto& item : value.items()) {
    if (value.is_array())
      result.push_back(with_lowercase_keys(item.value()));
    else
      result[lowercase(item.key())] = with_lowercase_keys(item.value());
  }
  return result;
}

bool holds_tables(const Json& value) {
  return value.is_object() || (value.is_array() && !value.empty() && value.front().is_object());
}

/// A plain value is written alike in JSON and in TOML.
std::string plain_keys_of(const Json& table) {
  std::string text;
  for (const auto& item : table.items()) {
    if (!holds_tables(item.value())) text += item.key() + " = " + item.value().dump() + "\n";
  }
  return text;
}

}  // namespace

Json toml_as_json(std::string_view text) {
  const toml::table file = toml::parse(text);
  std::ostringstream json;
  json << toml::json_formatter(file);
  return with_lowercase_keys(Json::parse(json.str()));
}

std::string json_as_toml(const Json& file) {
  std::string text = plain_keys_of(file);
  for (const auto& item : file.items()) {
    if (item.value().is_object()) {
      text += "\n[" + item.key() + "]\n" + plain_keys_of(item.value());
    } else if (holds_tables(item.value())) {
      for (const Json& table : item.value())
        text += "\n[[" + item.key() + "]]\n" + plain_keys_of(table);
    }
  }
  return text;
}

}  // namespace rocelab
