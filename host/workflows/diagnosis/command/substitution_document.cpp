#include "workflows/diagnosis/command/substitution_document.hpp"

#include "common/command/scenario_output.hpp"
#include "traits/survey_json.hpp"
#include "wire/capture/pcap.hpp"

namespace rocelab {
namespace {

/// Returns the file's name, or nothing if there is no frame to write.
std::string save_recording(const TappedRun& recording, std::string name,
                           cli::Invocation& invocation) {
  const std::optional<std::string> path = invocation.out_path(name);
  if (!path || recording.frames().empty()) return "";
  PcapWriter file(*path);
  for (const TappedRun::Entry& frame : recording.frames()) {
    file.write(std::chrono::round<std::chrono::nanoseconds>(frame.time.time_since_epoch()),
               frame.bytes, frame.length);
  }
  file.commit();
  return name;
}

std::string condition_text(const Conditions::Condition& condition) {
  if (condition.key == "event") return fmt::format("the event ({})", condition.value);
  if (condition.key == "flow") return "flow " + condition.value;
  if (!condition.matters)
    return fmt::format("{} ({} or {})", condition.key, condition.value, condition.tried);
  return fmt::format("{} = {} (not {})", condition.key, condition.value, condition.tried);
}

void add_conditions(Document& document, const Conditions& found) {
  for (const bool matters : {true, false}) {
    Words texts;
    for (const Conditions::Condition& condition : found.conditions) {
      if (condition.matters == matters) texts.push_back(condition_text(condition));
    }
    if (!texts.empty())
      document.note("{}: {}.", matters ? "It needs" : "It does not depend on", join(texts, "; "));
  }
}

const char* control_text(Control control) {
  return control == Control::stand_ins ? "stand-ins" : "other-host";
}

Json devices_json(const std::vector<DeviceId>& devices, const Survey& survey) {
  Json list = Json::array();
  for (const DeviceId& device : devices) list.push_back(device_json(device, survey));
  return list;
}

}  // namespace

std::vector<EvidenceFiles> save_evidence(const std::vector<Misbehaviour>& misbehaviours,
                                         cli::Invocation& invocation) {
  std::vector<EvidenceFiles> saved;
  for (const Misbehaviour& misbehaviour : misbehaviours) {
    const std::string suffix = saved.empty() ? "" : fmt::format("-{}", saved.size() + 1);
    EvidenceFiles& files = saved.emplace_back();
    if (!misbehaviour.conditions || !invocation.flag("out")) continue;
    // The verdict must not be lost because a user has edited the file of an earlier run.
    for (int copy = 1; files.scenario.empty(); ++copy) {
      const std::string name =
          fmt::format("shrunk{}{}.toml", suffix, copy > 1 ? fmt::format(".{}", copy) : "");
      if (cli::save_generated_scenario(invocation.output_path(name),
                                       misbehaviour.conditions->scenario.text()))
        files.scenario = name;
    }
    files.capture =
        save_recording(misbehaviour.faulty_run, "faulty" + suffix + ".pcap", invocation);
    files.sound_capture =
        save_recording(misbehaviour.sound_run, "sound" + suffix + ".pcap", invocation);
  }
  return saved;
}

void add_trials(Document& document, const Substitution& substitution) {
  if (substitution.trials.empty()) return;
  const bool by_stand_ins = substitution.trials.front().control == Control::stand_ins;
  Table table{.head = {"kept", "symptom", "ill runs", "metric", "value",
                       by_stand_ins ? "stand-ins alone" : "another host"},
              .status_column = 1};
  for (const LineupTrial& trial : substitution.trials) {
    const SymptomMetric& metric = trial.metric;
    if (!trial.symptom) {
      table.add({titles_of(trial.devices), "undecided: " + trial.obstacle}, Tone::warning);
      continue;
    }
    table.add({titles_of(trial.devices), *trial.symptom ? "yes" : "no",
               fmt::format("{} of {}", trial.ill_runs, trial.runs), metric.name(),
               metric.text_of(trial.value), metric.text_of(trial.control_value)},
              *trial.symptom ? Tone::bad : Tone::good);
  }
  document.section("With stand-ins in place of the other devices:").table(table);
}

void add_misbehaviour(Document& document, const Misbehaviour& misbehaviour,
                      const EvidenceFiles& files) {
  const LineupTrial& trial = misbehaviour.trial;
  document.section().item(
      "With only {}, {} is {}, where {} {}.", titles_of(trial.devices), trial.metric.name(),
      trial.metric.text_of(trial.value),
      trial.control == Control::stand_ins ? "stand-ins give" : "another host gives",
      trial.metric.text_of(trial.control_value));
  document.note("{}", misbehaviour.remark);
  if (!misbehaviour.conditions) return;
  add_conditions(document, *misbehaviour.conditions);
  if (const std::optional<Divergence>& first = misbehaviour.divergence) {
    document.note("Its run first parts from a sound one at frame {}, after {}. {}", first->frame,
                  to_text(first->time), first->description);
  }
  if (files.scenario.empty()) {
    document.note("With --out DIR, the smallest scenario and the captures are saved.");
    return;
  }
  document.note("The smallest scenario that shows it is {}.", files.scenario);
  if (!files.capture.empty())
    document.note("Its capture is {}, and the sound run's is {}.", files.capture,
                  files.sound_capture);
}

Json device_json(const DeviceId& device, const Survey& survey) {
  Json json{{"role", name_of(device.role)}};
  if (survey.has_names()) json["device"] = device.name;
  return json;
}

void add_trials_json(Json& json, const Substitution& substitution, const Survey& survey) {
  json["substitutions"] = json["combinations"] = Json::array();
  for (const LineupTrial& trial : substitution.trials) {
    const DeviceId& first = trial.devices.front();
    Json& entry = trial.devices.size() == 1
                      ? json["substitutions"].emplace_back(
                            Json{{"role", name_of(first.role)}, {"device", first.name}})
                      : json["combinations"].emplace_back(
                            Json{{"devices", devices_json(trial.devices, survey)}});
    entry.update({{"symptom", trial.symptom ? Json(*trial.symptom) : Json()},
                  {"reason", unless_empty(trial.obstacle)},
                  {"metric", trial.metric.name()},
                  {"value", or_null(trial.value)},
                  {"control", control_text(trial.control)},
                  {"control_value", or_null(trial.control_value)},
                  {"runs", trial.runs},
                  {"ill_runs", trial.ill_runs},
                  {"ill_control_runs", trial.ill_control_runs},
                  {"p_value", trial.p_value}});
  }
}

Json json_of(const Misbehaviour& misbehaviour, const EvidenceFiles& files, const Survey& survey) {
  const std::optional<Divergence>& first = misbehaviour.divergence;
  Json json{{"devices", devices_json(misbehaviour.trial.devices, survey)},
            {"remark", misbehaviour.remark},
            {"conditions", Json::array()},
            {"scenario", unless_empty(files.scenario)},
            {"capture", unless_empty(files.capture)},
            {"sound_capture", unless_empty(files.sound_capture)},
            {"frame", first ? Json(first->frame) : Json()},
            {"difference", first ? Json(first->description) : Json()}};
  if (!misbehaviour.conditions) return json;
  for (const auto& [key, value, tried, matters] : misbehaviour.conditions->conditions) {
    json["conditions"].push_back(
        {{"key", key}, {"value", value}, {"tried", unless_empty(tried)}, {"matters", matters}});
  }
  return json;
}

}  // namespace rocelab
