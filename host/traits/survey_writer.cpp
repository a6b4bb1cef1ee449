#include "traits/survey_json.hpp"

namespace rocelab {
namespace {

const char* unit_of(Trait trait) {
  if (has_type<Duration>(trait)) return "ns";
  if (has_type<Count>(trait)) return "count";
  if (has_type<Rate>(trait)) return "bit/s";
  if (has_type<Bytes>(trait)) return "bytes";
  return has_type<Share>(trait) ? "ratio" : nullptr;
}

Json json_of(const Fingerprint& fingerprint) {
  Json json = Json::object();
  for (const auto& [trait, measurement] : fingerprint)
    json[name_of(trait)] = json_of(trait, measurement);
  return json;
}

Json json_of(const ResponseCurve& response) {
  Json points = Json::array();
  for (const auto& [x, low, high] : response.points) points.push_back({x, low, high});
  return {{"stimulus", response.stimulus},
          {"x", response.x},
          {"y", response.y},
          {"tolerance", response.tolerance},
          {"points", points}};
}

Json json_of(const DeviceId& id) { return {{"role", name_of(id.role)}, {"device", id.name}}; }

Json host_of(const DeviceRecord& device) {
  Json json = json_of(device.id);
  for (const auto& [key, text] : device.host.facts) json[key] = text;
  json["counter_changes"] = device.host.counter_changes;
  if (!device.host.counters_before.empty()) json["counters_before"] = device.host.counters_before;
  return json;
}

Json json_of(const ScenarioRecord& record) {
  Json json{{"name", record.name}};
  if (record.device) json.update(json_of(*record.device));
  json["digest"] = record.digest;
  json["ending"] = ending_names()[static_cast<std::size_t>(record.ending)];
  json["problems"] = record.problems;
  if (record.goodput) json["goodput_bps"] = record.goodput->bits_per_second;
  if (!record.answer.empty()) json["answer"] = record.answer;
  return json;
}

}  // namespace

Json nanoseconds(Duration duration) {
  if (duration % 1ns == Duration::zero()) return duration / 1ns;
  return std::chrono::duration<double, std::nano>(duration).count();
}

Json json_of(Trait trait, const Value& value) {
  if (const auto* duration = std::get_if<Duration>(&value)) return nanoseconds(*duration);
  if (const auto* count = std::get_if<Count>(&value)) return count->number;
  if (const auto* rate = std::get_if<Rate>(&value)) return rate->bits_per_second;
  if (const auto* bytes = std::get_if<Bytes>(&value)) return bytes->count;
  if (const auto* share = std::get_if<Share>(&value)) return share->value;
  if (const auto* flag = std::get_if<Flag>(&value)) return flag->set;
  if (const auto* set = std::get_if<ChoiceSet>(&value)) return names_in(trait, *set);
  if (const auto* dscps = std::get_if<Dscps>(&value)) {
    Json list = Json::array();
    for (unsigned dscp = 0; dscp < 64; ++dscp) {
      if (dscps->has(dscp)) list.push_back(dscp);
    }
    return list;
  }
  return to_text(trait, value);
}

Json json_of(Trait trait, const Range& range) {
  return {{"low", json_of(trait, range.low)}, {"high", json_of(trait, range.high)}};
}

Json json_of(Trait trait, const Measurement& measurement) {
  Json json{{"value", measurement.value ? json_of(trait, *measurement.value) : Json()}};
  if (measurement.value) {
    json.update(json_of(trait, measurement.interval));
    if (const char* const unit = unit_of(trait)) json["unit"] = unit;
    if (measurement.through_os) json["through_os"] = true;
    if (measurement.blurred) json["blurred"] = true;
    if (measurement.spread > Duration::zero()) json["spread_ns"] = nanoseconds(measurement.spread);
  } else {
    json["reason"] = measurement.reason;
    json["hidden"] = measurement.absence == Absence::hidden;
    json["why"] = absence_names()[static_cast<std::size_t>(measurement.absence)];
  }
  if (const auto& [x, y, points] = measurement.curve; !points.empty())
    json["curve"] = {{"x", x}, {"y", y}, {"points", points}};
  for (const ResponseCurve& response : measurement.responses)
    json["responses"].push_back(json_of(response));
  if (!measurement.value) return json;
  json["evidence"] = Json::array();
  for (const Evidence& frame : measurement.evidence) {
    json["evidence"].push_back({{"from", frame.from_tester ? "tester" : "device"},
                                {"packet", frame.packet},
                                {"psn", frame.psn.value()},
                                {"time_ns", nanoseconds(frame.time.time_since_epoch())}});
  }
  return json;
}

Json json_of(const Survey& survey) {
  Json json{{"traits", Json::object()}};
  if (survey.interruption) json["error"] = *survey.interruption;
  const bool by_name = survey.has_names();
  for (const DeviceRecord& device : survey.devices) {
    const Json traits = json_of(device.traits);
    // The top-level `traits` has only the roles with a single device, whose keys cannot collide.
    if (survey.names(device.id.role).size() == 1) json["traits"].update(traits);
    // A host that has two roles gets the traits of both under its one name.
    if (by_name) json["devices"][device.id.name]["traits"].update(traits);
  }
  for (const DeviceRecord& device : survey.devices) {
    if (!device.host.empty()) json["hosts"].push_back(host_of(device));
  }
  for (const ScenarioRecord& record : survey.scenarios)
    json["scenarios"].push_back(json_of(record));
  return json;
}

}  // namespace rocelab
