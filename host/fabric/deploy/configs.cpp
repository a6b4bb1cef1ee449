#include "fabric/deploy/configs.hpp"

#include <algorithm>
#include <filesystem>

#include <kainjow/mustache.hpp>

#include "common/error.hpp"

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
    if (json.is_object() && !has(keys, key)) keys.push_back(key);
    if (value.is_structured()) add_keys(value, keys);
  }
}

/// Throws InputError for a tag that is not among `keys`, which Mustache would silently leave blank.
/// Tags inside a disabled section are not checked.
void check_tags(const std::string& path, const std::string& text, const Json& settings,
                const Words& keys) {
  // The name of the disabled section that the scan is in, or empty.
  std::string disabled_section;
  for (std::size_t at = text.find("{{"); at != std::string::npos; at = text.find("{{", at + 2)) {
    const std::string_view tag =
        trim(std::string_view(text).substr(at + 2, text.find("}}", at) - at - 2));
    // A tag such as {{=<% %>=}} changes the delimiters, so the scan cannot go on.
    if (tag.starts_with('=')) return;
    const std::string name(trim(tag.substr(std::min(tag.find_first_not_of("#^/&{"), tag.size()))));
    if (!disabled_section.empty()) {
      if (tag.starts_with('/') && name == disabled_section) disabled_section.clear();
    } else if (tag.starts_with('#') && settings.value(name, Json()) == false) {
      disabled_section = name;
    } else if (!tag.starts_with('!') && !has(keys, name.substr(name.rfind('.') + 1))) {
      throw InputError(
          "{}:{}: {} is not a name in the plan; {}", path,
          std::count(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(at), '\n') + 1, name,
          suggest(name, keys));
    }
  }
}

/// Removes each comma before a closing bracket, which a template's loop leaves and JSON forbids.
std::string without_trailing_commas(const std::string& text) {
  std::string kept;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    in_string = in_string != (text[at] == '"' && (at == 0 || text[at - 1] != '\\'));
    const std::size_t next =
        text[at] == ',' && !in_string ? text.find_first_not_of(" \t\n", at + 1) : std::string::npos;
    if (next == std::string::npos || (text[next] != '}' && text[next] != ']')) kept += text[at];
  }
  return kept;
}

}  // namespace

/// A parsed template, and its path in Deployment::templates.
struct ConfigRenderer::Compiled {
  std::string path;
  mustache::mustache text;
};

ConfigRenderer::ConfigRenderer(const Deployment& deployment) : deployment_(deployment) {
  Words keys;
  add_keys(deployment.settings, keys);
  add_keys(json_of(PlannedNode{.ports = {{}}}), keys);
  for (const auto& [path, text] : deployment.templates) {
    mustache::mustache& compiled = templates_.emplace_back(Compiled{path, text}).text;
    if (!compiled.is_valid())
      throw InputError("{}: {}; correct the template", path, compiled.error_message());
    // Turn off Mustache's escaping for HTML.
    compiled.set_custom_escape([](const std::string& plain) { return plain; });
    check_tags(path, text, deployment.settings, keys);
  }
}

ConfigRenderer::~ConfigRenderer() = default;

void ConfigRenderer::render(
    const PlannedNode& node,
    const std::function<void(const std::string&, const std::string&)>& visit) {
  Json values = deployment_.settings;
  values.update(json_of(node));
  const mustache::data data = data_of(values);
  for (Compiled& compiled : templates_) {
    // A template's folder names its target. GPU hosts always use the templates for FRR.
    if (!compiled.path.starts_with((node.is_gpu ? "frr" : deployment_.target) + "/")) continue;
    const std::string name = std::filesystem::path(compiled.path).stem().string();
    std::string text = compiled.text.render(data);
    if (trim(text).empty()) continue;
    if (name.ends_with(".json"))
      text = dump(parse_json(without_trailing_commas(text), compiled.path, "correct the template"));
    visit(name, text);
  }
}

}  // namespace rocelab::fabric
