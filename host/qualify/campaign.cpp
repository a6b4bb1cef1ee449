#include "qualify/campaign.hpp"

#include <algorithm>

#include "probes/probe.hpp"

namespace rocelab {
namespace {

constexpr const char* not_begun = "the run was cut short";

std::map<std::string, std::string> names_in(const HostFacts& facts) {
  std::map<std::string, std::string> names;
  for (const auto& [key, text] :
       {std::pair{"model", facts.model}, {"firmware", facts.firmware}, {"driver", facts.driver}}) {
    if (text) names[key] = *text;
  }
  return names;
}

/// A host that was failing may be the cause of these.
void forget_failures(Survey& survey) {
  for (DeviceRecord& device : survey.devices) {
    mark_hidden(device.traits);
    std::erase_if(device.traits, [](const auto& entry) {
      return entry.second.lacks_for(Absence::invalid) || entry.second.lacks_for(Absence::wedged);
    });
  }
  std::erase_if(survey.scenarios, [](const ScenarioRecord& record) {
    return record.ending == Ending::invalid || record.ending == Ending::wedged;
  });
}

class Conductor {
 public:
  Conductor(const Campaign& campaign, Testbed& testbed)
      : campaign_(campaign), testbed_(testbed), progress_(campaign.resumed) {
    forget_failures(progress_);
  }

  Survey conduct() {
    Survey survey;
    try {
      for (const Subject& subject : campaign_.subjects) examine(subject);
      for (const Trial& trial : campaign_.trials) {
        if (!trial.device) attempt(trial, testbed_);
      }
    } catch (const RunError& error) {
      survey.interruption = error.what();
    }
    for (const Subject& subject : campaign_.subjects) survey.devices.push_back(result_of(subject));
    for (const Trial& trial : campaign_.trials) {
      const ScenarioRecord* const record = record_of(trial);
      survey.scenarios.push_back(
          record != nullptr
              ? *record
              : ScenarioRecord{
                    trial.name, trial.device, trial.digest, Ending::invalid, {not_begun}});
    }
    return survey;
  }

 private:
  DeviceRecord& record_of(const Subject& subject) {
    const auto found = std::ranges::find(progress_.devices, subject.id, &DeviceRecord::id);
    return found != progress_.devices.end()
               ? *found
               : progress_.devices.emplace_back(DeviceRecord{subject.id});
  }

  const ScenarioRecord* record_of(const Trial& trial) const {
    const ScenarioRecord* const record = progress_.find(trial.name, trial.device);
    return record != nullptr && record->digest == trial.digest ? record : nullptr;
  }

  void announce(const char* verb, const std::string& what, const std::optional<DeviceId>& device) {
    if (!campaign_.starting) return;
    campaign_.starting(
        fmt::format("{} {}{}", verb, what, device && device->named() ? " of " + device->name : ""));
  }

  void keep() {
    if (campaign_.keep) campaign_.keep(progress_);
  }

  void examine(const Subject& subject) {
    DeviceRecord& record = record_of(subject);
    const Seat seat{subject.id.role, subject.index};
    note_before(testbed_.facts(seat), record);
    const auto starting = [&](const std::vector<Trait>& traits) {
      Words names;
      for (const Trait trait : traits) names.push_back(name_of(trait));
      announce("measuring", join(names, ", "), subject.id);
    };
    const auto measured = [&](const Fingerprint& found) {
      record.traits.insert(found.begin(), found.end());
      keep();
    };
    probed_[&subject] = probe(testbed_, subject.traits,
                              {.device = subject.index,
                               .known = record.traits,
                               .starting = starting,
                               .measured = measured});

    std::unique_ptr<Testbed> alone;
    for (const Trial& trial : campaign_.trials) {
      if (trial.device != subject.id) continue;
      if (!alone) alone = campaign_.alone(subject);
      attempt(trial, *alone);
    }
    if (record.host.counters_before.empty()) return;
    note_after(testbed_.facts(seat), record.host);
    keep();
  }

  void attempt(const Trial& trial, Testbed& testbed) {
    if (record_of(trial) != nullptr) return;
    announce("playing", trial.name, trial.device);
    ScenarioRecord record = play(trial, testbed);
    std::erase_if(progress_.scenarios, [&](const ScenarioRecord& old) {
      return old.name == trial.name && old.device == trial.device;
    });
    progress_.scenarios.push_back(std::move(record));
    keep();
  }

  static void note_before(const HostFacts& now, DeviceRecord& record) {
    if (record.host.empty())
      record.host = {.facts = names_in(now), .counters_before = now.counters};
    for (const auto& [key, text] : names_in(now)) {
      const std::string& earlier = record.host.facts.try_emplace(key, text).first->second;
      if (earlier == text) continue;
      throw InputError(
          "--resume: the {} of the {} was {}, and is now {}; remove the checkpoint to start afresh",
          key, record.id.title(), earlier, text);
    }
  }

  static void note_after(const HostFacts& now, HostRecord& host) {
    for (const auto& [name, before] : std::exchange(host.counters_before, {})) {
      const auto after = now.counters.find(name);
      if (after != now.counters.end() && after->second != before)
        host.counter_changes[name] = static_cast<std::int64_t>(after->second - before);
    }
  }

  DeviceRecord result_of(const Subject& subject) {
    DeviceRecord result = record_of(subject);
    result.host.counters_before.clear();
    if (const auto whole = probed_.find(&subject); whole != probed_.end()) {
      result.traits = whole->second;
      return result;
    }
    for (const Trait trait : subject.traits)
      result.traits.try_emplace(trait, Measurement::failed(not_begun));
    mark_hidden(result.traits);
    std::erase_if(result.traits, [&](const auto& entry) {
      return std::ranges::count(subject.traits, entry.first) == 0;
    });
    return result;
  }

  const Campaign& campaign_;
  Testbed& testbed_;
  /// As the experiments gave it, with traits that were not asked for.
  Survey progress_;
  std::map<const Subject*, Fingerprint> probed_;
};

}  // namespace

Survey conduct(const Campaign& campaign, Testbed& testbed) {
  return Conductor(campaign, testbed).conduct();
}

}  // namespace rocelab
