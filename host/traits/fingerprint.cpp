#include "traits/fingerprint.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"

namespace rocelab {
namespace {

using Json = nlohmann::json;

Value value_from(Trait trait, const Json& json) {
  if (json.is_string()) return parse_value(trait, json.get<std::string>());
  const Value& kind = declaration(trait).range.low;
  if (json.is_array() && std::holds_alternative<Dscps>(kind)) {
    Words numbers;
    for (const Json& number : json) numbers.push_back(number.dump());
    return parse_value(trait, join(numbers, ","));
  }
  if (json.is_boolean()) return parse_value(trait, json.dump());
  if (!json.is_number()) throw InputError("must be a number or a word; probe the device again");
  const auto number = json.get<double>();
  if (std::holds_alternative<Duration>(kind))
    return parse_duration(fmt::format("{:.3f}ns", number));
  if (std::holds_alternative<Bytes>(kind)) return parse_bytes(fmt::format("{:.0f}B", number));
  if (std::holds_alternative<Rate>(kind) && number >= 0) return with_magnitude(kind, number);
  return parse_value(trait, json.dump());
}

Measurement absent_from(const Json& json) {
  const Words names = absence_names();
  const Json why = json.value("why", Json());
  const auto named =
      std::ranges::find_if(names, [&](const std::string& name) { return why == name; });
  const Absence otherwise =
      json.value("hidden", Json()) == true ? Absence::hidden : Absence::invalid;
  const Json reason = json.value("reason", Json());
  return Measurement::failed(
      reason.is_string() ? reason.get<std::string>() : "the fingerprint has no value for it",
      named == names.end() ? otherwise : static_cast<Absence>(named - names.begin()));
}

Measurement measurement_from(Trait trait, const Json& json) {
  if (!json.is_object() || !json.contains("value")) {
    throw InputError("has no \"value\"; probe the device again");
  }
  if (json["value"].is_null()) return absent_from(json);
  const Value value = value_from(trait, json["value"]);
  const auto end = [&](const char* key) {
    return json.contains(key) && !json[key].is_null() ? value_from(trait, json[key]) : value;
  };
  const Range interval{end("low"), end("high")};
  if (!interval.holds(value)) {
    throw InputError(R"("value" is not between "low" and "high"; correct them or leave them out)");
  }
  return {
      .value = value, .interval = interval, .through_os = json.value("through_os", Json()) == true};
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

Words absence_names() {
  return {"invalid", "hidden", "unreachable", "unknown-behaviour", "wedged"};
}

void mark_hidden(Fingerprint& fingerprint) {
  const auto value_of = [&](Trait hider) {
    const auto found = fingerprint.find(hider);
    return found == fingerprint.end() ? std::nullopt : found->second.value;
  };
  for (auto& [trait, measurement] : fingerprint) {
    if (measurement.value) continue;
    if (std::optional<std::string> why = hiding_of(trait, value_of))
      measurement = Measurement::failed(std::move(*why), Absence::hidden);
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
    if (!trait) {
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
