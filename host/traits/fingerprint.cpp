#include "traits/fingerprint.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"

namespace rocelab {
namespace {

using Json = nlohmann::json;

Value value_from(Trait trait, const Json& json) {
  if (json.is_string()) return parse_value(trait, json.get<std::string>());
  if (!json.is_number()) throw InputError("must be a number or a word; probe the device again");
  if (std::holds_alternative<Duration>(declaration(trait).reference)) {
    return parse_duration(fmt::format("{:.3f}ns", json.get<double>()));
  }
  return parse_value(trait, json.dump());
}

Measurement measurement_from(Trait trait, const Json& json) {
  if (!json.is_object() || !json.contains("value")) {
    throw InputError("has no \"value\"; probe the device again");
  }
  if (json["value"].is_null()) return Measurement::failed("the fingerprint has no value for it");
  const Value value = value_from(trait, json["value"]);
  const auto end = [&](const char* key) {
    return json.contains(key) && !json[key].is_null() ? value_from(trait, json[key]) : value;
  };
  const Range interval{end("low"), end("high")};
  if (!interval.holds(value)) {
    throw InputError(R"("value" is not between "low" and "high"; correct them or leave them out)");
  }
  return {.value = value, .interval = interval};
}

Json parse_json(const std::string& text) {
  static constexpr int deepest = 64;
  try {
    return Json::parse(text, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest) throw InputError("is nested more than {} deep", deepest);
      return true;
    });
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError("is not JSON: {}; write a fingerprint with rocelab probe --json",
                     cause.substr(cause.find(' ') + 1, 200));
  }
}

}  // namespace

void mark_hidden(Fingerprint& fingerprint) {
  for (auto& [trait, measurement] : fingerprint) {
    const std::optional<Hiding>& rule = declaration(trait).hidden;
    if (measurement.value || !rule) continue;
    const auto hider = fingerprint.find(rule->by);
    if (hider == fingerprint.end() || hider->second.value != rule->when) continue;
    measurement.hidden = true;
    measurement.reason =
        fmt::format("hidden, because {} is {}", name_of(rule->by), to_text(rule->by, rule->when));
  }
}

Fingerprint read_fingerprint(const std::string& path) {
  const std::string text = read_text_file(path);
  const Json json = at_place(path, [&] { return parse_json(text); });
  if (!json.is_object() || !json.contains("traits") || !json["traits"].is_object()) {
    throw InputError("{}: has no \"traits\"; write a fingerprint with rocelab probe --json", path);
  }
  if (json.value("format", Json(1)) != 1) {
    throw InputError("{}: has format {}, and this release reads 1; upgrade rocelab", path,
                     json["format"].dump());
  }
  Fingerprint fingerprint;
  for (const auto& entry : json["traits"].items()) {
    const std::optional<Trait> trait = find_trait(entry.key());
    if (!trait || !declaration(*trait).probed) {
      throw InputError(
          "{}: {} is not a trait that this release measures; correct it or upgrade rocelab", path,
          entry.key());
    }
    fingerprint[*trait] = at_place(path + ": " + entry.key(),
                                   [&] { return measurement_from(*trait, entry.value()); });
  }
  return fingerprint;
}

Personality personality_of(const Fingerprint& fingerprint) {
  Personality personality;
  for (const auto& [trait, measurement] : fingerprint) {
    if (measurement.value) personality.set(trait, *measurement.value);
  }
  return personality;
}

}  // namespace rocelab
