#include <algorithm>
#include <cmath>
#include <filesystem>

#include "common/error.hpp"
#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "traits/survey_json.hpp"

namespace rocelab {
namespace {

constexpr const char* how_to_fix = "write a fingerprint with rocelab probe --json";

/// Returns `json[key]`, or a JSON null if `json` is not an object or lacks the key.
const Json& member(const Json& json, const char* key) {
  static const Json none;
  return json.is_object() && json.contains(key) ? json[key] : none;
}

std::string text_from(const Json& json) {
  if (!json.is_string()) throw InputError("{:.40} is not text; {}", json.dump(), how_to_fix);
  return json.get<std::string>();
}

double number_from(const Json& json, double min, double max) {
  if (!json.is_number() || json.get<double>() < min || json.get<double>() > max)
    throw InputError("{:.40} is not a number from {:g} to {:g}; {}", json.dump(), min, max,
                     how_to_fix);
  return json.get<double>();
}

/// Reads a number of nanoseconds. It may be negative, as a cut-through switch's latency is.
Duration duration_from(const Json& json) {
  const double count = number_from(json, -1e15, 1e15);
  return json.is_number_integer() ? json.get<std::int64_t>() * Duration(1ns)
                                  : Duration(std::llround(count * 1000));
}

Value value_from(Trait trait, const Json& json) {
  if (json.is_string()) return parse_value(trait, json.get<std::string>());
  if (json.is_array() && is_set_valued(trait)) {
    Words members;
    for (const Json& each : json)
      members.push_back(each.is_string() ? text_from(each) : each.dump());
    return parse_value(trait, join(members, ","));
  }
  if (json.is_boolean()) return parse_value(trait, json.dump());
  if (!json.is_number()) throw InputError("must be a number or a word; probe the device again");
  if (has_type<Duration>(trait)) return duration_from(json);
  const Value& prototype = declaration(trait).range.low;
  if (magnitude(prototype) && !has_type<Count>(trait))
    return with_magnitude(prototype, number_from(json, 0, 1e18));
  return parse_value(trait, json.dump());
}

Measurement absence_from(const Json& json) {
  const Words names = absence_names();
  const auto named = std::ranges::find_if(
      names, [&](const std::string& name) { return member(json, "why") == name; });
  // Older files have no "why", and say only whether the trait was hidden.
  const Absence fallback = member(json, "hidden") == true ? Absence::hidden : Absence::invalid;
  const Json& reason = member(json, "reason");
  return Measurement::failed(
      reason.is_string() ? reason.get<std::string>() : "the fingerprint has no value for it",
      named == names.end() ? fallback : static_cast<Absence>(named - names.begin()));
}

Measurement measured_value_from(Trait trait, const Json& json) {
  const Value value = value_from(trait, json["value"]);
  const auto bound = [&](const char* key) {
    return member(json, key).is_null() ? value : value_from(trait, json[key]);
  };
  Measurement measurement{.value = value,
                          .interval = {bound("low"), bound("high")},
                          .through_os = member(json, "through_os") == true,
                          .blurred = member(json, "blurred") == true};
  if (const Json& spread = member(json, "spread_ns"); !spread.is_null())
    measurement.spread = duration_from(spread);
  if (!measurement.interval.holds(value))
    throw InputError(R"("value" is not between "low" and "high"; correct them or leave them out)");
  for (const Json& frame : member(json, "evidence")) {
    const double psn = number_from(member(frame, "psn"), 0, Psn::modulus - 1);
    measurement.evidence.push_back(
        {member(frame, "from") == "tester", text_from(member(frame, "packet")),
         Psn(static_cast<std::uint32_t>(psn)), Time(duration_from(member(frame, "time_ns")))});
  }
  return measurement;
}

Curve curve_from(const Json& json) {
  if (json.is_null()) return {};
  Curve curve{text_from(member(json, "x")), text_from(member(json, "y"))};
  // NaN and infinity are stored as null.
  const auto coordinate = [](const Json& number) {
    return number.is_number() ? number.get<double>() : std::nan("");
  };
  for (const Json& point : member(json, "points")) {
    if (!point.is_array() || point.size() != 2)
      throw InputError("a point of its curve is not a pair; {}", how_to_fix);
    curve.points.push_back({coordinate(point[0]), coordinate(point[1])});
  }
  return curve;
}

ResponseCurve response_from(const Json& json) {
  ResponseCurve response{text_from(member(json, "stimulus")), text_from(member(json, "x")),
                         text_from(member(json, "y")),
                         number_from(member(json, "tolerance"), 0, 1)};
  const auto coordinate = [](const Json& number) { return number_from(number, -1e18, 1e18); };
  for (const Json& point : member(json, "points")) {
    if (!point.is_array() || point.size() != 3)
      throw InputError("a point of its response is not three numbers; {}", how_to_fix);
    response.points.push_back({coordinate(point[0]), coordinate(point[1]), coordinate(point[2])});
  }
  return response;
}

/// Corrects a file from release 0.1, which wrote "never" for an `ecn_kmin` above the deepest queue
/// that it could build. That depth is in the evidence, and becomes a lower bound.
void upgrade_old_kmin(Measurement& kmin) {
  constexpr std::string_view depth_prefix = " at a depth of ";
  if (kmin.value != Value(Beyond{}) || kmin.evidence.empty()) return;
  const std::string& frame = kmin.evidence.back().packet;
  const std::size_t at = frame.find(depth_prefix);
  if (at == std::string::npos) return;
  const Value depth = parse_bytes(frame.substr(at + depth_prefix.size()));
  if (depth < trait::switch_ecn_kmin.range.high) kmin.value = kmin.interval.low = depth;
}

/// Release 0.1 knew selective repeat when it saw it, but had no value for it, and did not time it.
void upgrade_old_selective_repeat(Trait trait, Measurement& measurement) {
  if (!measurement.is_absent(Absence::unknown_behaviour) ||
      !measurement.reason.ends_with("selective repeat"))
    return;
  measurement =
      trait == trait::sender_recovery
          ? Measurement::exactly(choice_named(trait, "selective-repeat"))
          : Measurement::failed("release 0.1 did not time selective repeat", Absence::unreachable);
}

Measurement measurement_from(Trait trait, const Json& json) {
  if (!json.is_object() || !json.contains("value"))
    throw InputError("has no \"value\"; probe the device again");
  Measurement measurement =
      json["value"].is_null() ? absence_from(json) : measured_value_from(trait, json);
  measurement.curve = curve_from(member(json, "curve"));
  for (const Json& response : member(json, "responses"))
    measurement.responses.push_back(response_from(response));
  if (trait == trait::switch_ecn_kmin) upgrade_old_kmin(measurement);
  if (trait == trait::sender_recovery || trait == trait::sender_nak_reaction)
    upgrade_old_selective_repeat(trait, measurement);
  return measurement;
}

/// Returns the device's record, and adds an empty one if there is none yet.
DeviceRecord& record_for(Survey& survey, const DeviceId& id) {
  const auto found = std::ranges::find(survey.devices, id, &DeviceRecord::id);
  return found != survey.devices.end() ? *found : survey.devices.emplace_back(DeviceRecord{id});
}

/// Reads the `traits` object of the device `name`, or the top-level one if `name` is empty.
/// Top-level traits are skipped for a role that has named devices, because they are duplicates.
void read_traits(const Json& parent, const std::optional<std::string>& name, Survey& survey) {
  const Json& traits = member(parent, "traits");
  if (!traits.is_object()) throw InputError("has no \"traits\"; {}", how_to_fix);
  for (const auto& entry : traits.items()) {
    const std::optional<Trait> trait = find_trait(entry.key());
    if (!trait) {
      throw InputError(
          "{} is not a trait that this release measures; correct it or upgrade rocelab",
          entry.key());
    }
    const DeviceId id = DeviceId::of(declaration(*trait).role, name.value_or(""));
    if (!name && survey.find(id) == nullptr && !survey.names(id.role).empty()) continue;
    record_for(survey, id).traits.insert({*trait, at_place(entry.key(), [&] {
                                            return measurement_from(*trait, entry.value());
                                          })});
  }
}

DeviceId id_from(const Json& json) {
  Words roles;
  for (const Role role : all_roles) roles.push_back(name_of(role));
  return DeviceId::of(all_roles.at(choose(text_from(member(json, "role")), roles)),
                      text_from(member(json, "device")));
}

template <typename Number>
std::map<std::string, Number> counters_from(const Json& json) {
  std::map<std::string, Number> counters;
  for (const auto& entry : json.items()) {
    if (!entry.value().is_number_integer())
      throw InputError("the counter {} is not a whole number; {}", entry.key(), how_to_fix);
    counters[entry.key()] = entry.value().template get<Number>();
  }
  return counters;
}

HostRecord host_from(const Json& json) {
  HostRecord host{.counter_changes = counters_from<std::int64_t>(member(json, "counter_changes")),
                  .counters_before = counters_from<std::uint64_t>(member(json, "counters_before"))};
  for (const char* key : {"model", "firmware", "driver"}) {
    if (!member(json, key).is_null()) host.facts[key] = text_from(json[key]);
  }
  return host;
}

ScenarioRecord scenario_from(const Json& json) {
  ScenarioRecord record{
      .name = text_from(member(json, "name")),
      .digest = text_from(member(json, "digest")),
      .ending = static_cast<Ending>(choose(text_from(member(json, "ending")), ending_names()))};
  if (json.contains("role")) record.device = id_from(json);
  for (const Json& line : member(json, "problems")) record.problems.push_back(text_from(line));
  if (json.contains("goodput_bps"))
    record.goodput = Rate{static_cast<std::uint64_t>(number_from(json["goodput_bps"], 0, 1e15))};
  if (json.contains("answer")) record.answer = text_from(json["answer"]);
  return record;
}

/// Corrects a file from release 0.1, which skipped `min_rate` if it could not measure the rate
/// increases. It then stored the increases' failure reason and curve under `min_rate` too.
void upgrade_old_min_rate(Fingerprint& traits) {
  const auto entry = traits.find(trait::sender_min_rate);
  if (entry != traits.end() &&
      entry->second.reason.starts_with("after a cut its rate does not come back"))
    entry->second =
        Measurement::failed("release 0.1 did not try it on such a sender", Absence::unreachable);
}

void keep_only_device(const std::string& name, Survey& survey) {
  Words names;
  for (const DeviceRecord& device : survey.devices) names.push_back(device.id.name);
  std::erase_if(survey.devices, [&](const DeviceRecord& device) { return device.id.name != name; });
  std::erase_if(survey.scenarios, [&](const ScenarioRecord& record) {
    return !record.device || record.device->name != name;
  });
  if (survey.devices.empty())
    throw InputError("has no device named \"{}\"; {}", name, suggest(name, names));
}

}  // namespace

Survey survey_from(const Json& json) {
  if (const Json& format = member(json, "format"); !format.is_null() && format != format_version)
    throw InputError("has format {:.40}, and this release reads 1; upgrade rocelab", format.dump());
  Survey survey;
  for (const auto& entry : member(json, "devices").items())
    at_place(entry.key(), [&] { read_traits(entry.value(), entry.key(), survey); });
  if (survey.devices.empty() || json.contains("traits")) read_traits(json, {}, survey);
  for (DeviceRecord& device : survey.devices) upgrade_old_min_rate(device.traits);
  at_place("hosts", [&] {
    for (const Json& host : member(json, "hosts"))
      record_for(survey, id_from(host)).host = host_from(host);
  });
  at_place("scenarios", [&] {
    for (const Json& record : member(json, "scenarios"))
      survey.scenarios.push_back(scenario_from(record));
  });
  if (json.contains("error")) survey.interruption = text_from(json["error"]);
  // Sort the devices in the order of Role: senders, the switch, receivers.
  std::ranges::stable_sort(survey.devices, {},
                           [](const DeviceRecord& device) { return device.id.role; });
  return survey;
}

std::string survey_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? path : path.substr(0, path.rfind('#'));
}

Survey read_survey(const std::string& path) {
  const std::string file = survey_file(path);
  const Json json = read_json_file(file, how_to_fix);
  return at_place(file, [&] {
    Survey survey = survey_from(json);
    if (file != path) keep_only_device(path.substr(file.size() + 1), survey);
    return survey;
  });
}

}  // namespace rocelab
