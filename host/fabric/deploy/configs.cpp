#include "fabric/deploy/configs.hpp"

#include <algorithm>
#include <filesystem>

#include <kainjow/mustache.hpp>

#include "base/error.hpp"

namespace rocelab::fabric {
namespace {

namespace mustache = kainjow::mustache;

mustache::data data_of(const Json& json) {
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_primitive()) return {json.is_string() ? json.get<std::string>() : json.dump()};
  mustache::data data(json.is_array() ? mustache::data::type::list : mustache::data::type::object);
  for (const auto& [key, value] : json.items()) {
    if (json.is_array())
      data.push_back(data_of(value));
    else
      data.set(key, data_of(value));
  }
  return data;
}

void add_keys(const Json& json, Words& keys) {
  for (const auto& [key, value] : json.items()) {
    if (json.is_object() && std::ranges::count(keys, key) == 0) keys.push_back(key);
    if (value.is_structured()) add_keys(value, keys);
  }
}

/// Mustache would leave a misspelt name blank. Names in a section that is switched off do no harm.
void check_tags(const std::string& path, const std::string& text, const Json& settings,
                const Words& keys) {
  std::string skipped;
  for (std::size_t at = text.find("{{"); at != std::string::npos; at = text.find("{{", at + 2)) {
    const std::string_view tag =
        trim(std::string_view(text).substr(at + 2, text.find("}}", at) - at - 2));
    if (tag.starts_with('=')) return;
    const std::string name(trim(tag.substr(std::min(tag.find_first_not_of("#^/&{"), tag.size()))));
    if (!skipped.empty()) {
      if (tag.starts_with('/') && name == skipped) skipped.clear();
    } else if (tag.starts_with('#') && settings.value(name, Json()) == false) {
      skipped = name;
    } else if (!tag.starts_with('!') &&
               std::ranges::count(keys, name.substr(name.rfind('.') + 1)) == 0) {
      throw InputError(
          "{}:{}: {} is not a name in the plan; {}", path,
          std::count(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(at), '\n') + 1, name,
          suggest(name, keys));
    }
  }
}

std::string without_last_commas(const std::string& text) {
  std::string kept;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    quoted = quoted != (text[at] == '"' && (at == 0 || text[at - 1] != '\\'));
    const std::size_t next =
        text[at] == ',' && !quoted ? text.find_first_not_of(" \t\n", at + 1) : std::string::npos;
    if (next == std::string::npos || (text[next] != '}' && text[next] != ']')) kept += text[at];
  }
  return kept;
}

}  // namespace

struct Configs::Compiled {
  std::string path;
  mustache::mustache text;
};

Configs::Configs(const Deployment& deployment) : deployment_(deployment) {
  Words keys;
  add_keys(deployment.settings, keys);
  add_keys(json_of(PlannedNode{.ports = {{}}}), keys);
  for (const auto& [path, text] : deployment.templates) {
    mustache::mustache& compiled = templates_.emplace_back(Compiled{path, text}).text;
    if (!compiled.is_valid())
      throw InputError("{}: {}; correct the template", path, compiled.error_message());
    compiled.set_custom_escape([](const std::string& plain) { return plain; });
    check_tags(path, text, deployment.settings, keys);
  }
}

Configs::~Configs() = default;

void Configs::render(const PlannedNode& node,
                     const std::function<void(const std::string&, const std::string&)>& visit) {
  Json values = deployment_.settings;
  values.update(json_of(node));
  const mustache::data data = data_of(values);
  for (Compiled& compiled : templates_) {
    if (!compiled.path.starts_with((node.is_gpu ? "frr" : deployment_.target) + "/")) continue;
    const std::string name = std::filesystem::path(compiled.path).stem().string();
    std::string text = compiled.text.render(data);
    if (trim(text).empty()) continue;
    if (name.ends_with(".json"))
      text = dump(parse_json(without_last_commas(text), compiled.path, "correct the template"));
    visit(name, text);
  }
}

}  // namespace rocelab::fabric
