#include "workflows/qualify/campaign.hpp"

#include <algorithm>

#include "probing/probe.hpp"

namespace rocelab {
namespace {

constexpr const char* interrupted_reason = "the run was cut short";

/// The NIC's model, firmware and driver, as far as its host reports them.
std::map<std::string, std::string> identity_of(const HostFacts& facts) {
  std::map<std::string, std::string> names;
  for (const auto& [key, text] :
       {std::pair{"model", facts.model}, {"firmware", facts.firmware}, {"driver", facts.driver}}) {
    if (text) names[key] = *text;
  }
  return names;
}

/// Drops the invalid and wedged results of an interrupted run, since a failing host may have caused
/// them.
void forget_failures(Survey& survey) {
  for (DeviceRecord& device : survey.devices) {
    mark_hidden(device.traits);
    std::erase_if(device.traits, [](const auto& entry) {
      return entry.second.is_absent(Absence::invalid) || entry.second.is_absent(Absence::wedged);
    });
  }
  std::erase_if(survey.scenarios, [](const ScenarioRecord& record) {
    return record.ending == Ending::invalid || record.ending == Ending::wedged;
  });
}

/// Runs a campaign's steps in order, skips those that already have a result, and reports progress.
class CampaignRunner {
 public:
  CampaignRunner(const Campaign& campaign, Testbed& testbed)
      : campaign_(campaign), testbed_(testbed), progress_(campaign.resumed) {
    forget_failures(progress_);
  }

  Survey run_campaign() {
    Survey survey;
    try {
      for (const Subject& subject : campaign_.subjects) measure_device(subject);
      for (const TestCase& test : campaign_.tests) {
        if (!test.device) run_unless_recorded(test, testbed_);
      }
    } catch (const RunError& error) {
      survey.interruption = error.what();
    }
    for (const Subject& subject : campaign_.subjects) survey.devices.push_back(result_of(subject));
    for (const TestCase& test : campaign_.tests) {
      const ScenarioRecord* const record = record_of(test);
      const ScenarioRecord missing{
          test.name, test.device, test.digest, Ending::invalid, {interrupted_reason}};
      survey.scenarios.push_back(record != nullptr ? *record : missing);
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

  const ScenarioRecord* record_of(const TestCase& test) const {
    const ScenarioRecord* const record = progress_.find(test.name, test.device);
    return record != nullptr && record->digest == test.digest ? record : nullptr;
  }

  void announce(const char* verb, const std::string& what, const std::optional<DeviceId>& device) {
    if (!campaign_.on_start) return;
    campaign_.on_start(
        fmt::format("{} {}{}", verb, what, device && device->named() ? " of " + device->name : ""));
  }

  void report_progress() {
    if (campaign_.on_progress) campaign_.on_progress(progress_);
  }

  void measure_device(const Subject& subject) {
    DeviceRecord& record = record_of(subject);
    record_host_before(testbed_.facts(subject.seat()), record);
    const auto starting = [&](const TraitList& traits) {
      Words names;
      for (const Trait trait : traits) names.push_back(name_of(trait));
      announce("measuring", join(names, ", "), subject.id);
    };
    const auto measured = [&](const Fingerprint& found) {
      record.traits.insert(found.begin(), found.end());
      report_progress();
    };
    probed_[&subject] = probe(testbed_, subject.traits,
                              {.device = subject.index,
                               .known = record.traits,
                               .starting = starting,
                               .measured = measured});

    std::unique_ptr<Testbed> isolated;
    for (const TestCase& test : campaign_.tests) {
      if (test.device != subject.id) continue;
      if (!isolated) isolated = campaign_.isolated_testbed(subject);
      run_unless_recorded(test, *isolated);
    }
    if (record.host.counters_before.empty()) return;
    record_host_after(testbed_.facts(subject.seat()), record.host);
    report_progress();
  }

  void run_unless_recorded(const TestCase& test, Testbed& testbed) {
    if (record_of(test) != nullptr) return;
    announce("playing", test.name, test.device);
    ScenarioRecord record = run_test_case(test, testbed);
    std::erase_if(progress_.scenarios, [&](const ScenarioRecord& old) {
      return old.name == test.name && old.device == test.device;
    });
    progress_.scenarios.push_back(std::move(record));
    report_progress();
  }

  /// Records a host's facts and initial counters, and checks that a resumed run has the same
  /// device.
  static void record_host_before(const HostFacts& now, DeviceRecord& record) {
    if (record.host.empty())
      record.host = {.facts = identity_of(now), .counters_before = now.counters};
    for (const auto& [key, text] : identity_of(now)) {
      const std::string& earlier = record.host.facts.try_emplace(key, text).first->second;
      if (earlier == text) continue;
      throw InputError(
          "--resume: the {} of the {} was {}, and is now {}; remove the checkpoint to start afresh",
          key, record.id.title(), earlier, text);
    }
  }

  static void record_host_after(const HostFacts& now, HostRecord& host) {
    for (const auto& [name, before] : std::exchange(host.counters_before, {})) {
      const auto after = now.counters.find(name);
      if (after != now.counters.end() && after->second != before)
        host.counter_changes[name] = static_cast<std::int64_t>(after->second - before);
    }
  }

  DeviceRecord result_of(const Subject& subject) {
    DeviceRecord result = record_of(subject);
    result.host.counters_before.clear();
    if (const auto finished = probed_.find(&subject); finished != probed_.end()) {
      result.traits = finished->second;
      return result;
    }
    for (const Trait trait : subject.traits)
      result.traits.try_emplace(trait, Measurement::failed(interrupted_reason));
    mark_hidden(result.traits);
    std::erase_if(result.traits, [&](const auto& entry) {
      return std::ranges::count(subject.traits, entry.first) == 0;
    });
    return result;
  }

  const Campaign& campaign_;
  Testbed& testbed_;
  /// The raw results so far, which may include traits that were not requested.
  Survey progress_;
  /// The final traits of each subject whose probes all finished.
  std::map<const Subject*, Fingerprint> probed_;
};

}  // namespace

Survey run_campaign(const Campaign& campaign, Testbed& testbed) {
  return CampaignRunner(campaign, testbed).run_campaign();
}

}  // namespace rocelab
