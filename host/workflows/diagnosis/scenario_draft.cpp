#include "workflows/diagnosis/scenario_draft.hpp"

#include "common/config/toml_json.hpp"

namespace rocelab {
namespace {

constexpr std::array list_keys{"flow", "event", "assert"};

}  // namespace

ScenarioDraft::ScenarioDraft(std::string_view text) : keys_(toml_as_json(text)) {
  for (const char* const key : list_keys) {
    Json& list = keys_[key];
    if (!list.is_array()) list = list.is_null() ? Json::array() : Json::array({list});
  }
}

void ScenarioDraft::set_in_flows(const std::string& key, const Json& value) {
  for (Json& flow : keys_["flow"]) flow[key] = value;
}

std::string ScenarioDraft::text() const {
  Json file = keys_;
  for (const char* const key : list_keys) {
    if (file[key].empty()) file.erase(key);
  }
  return json_as_toml(file);
}

Scenario ScenarioDraft::scenario() const {
  return read_scenario(Setting::parse(text(), "the derived scenario"));
}

}  // namespace rocelab
