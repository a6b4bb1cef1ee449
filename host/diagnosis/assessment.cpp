#include "diagnosis/assessment.hpp"

#include <algorithm>

namespace rocelab {

Verdict Assessment::verdict() const {
  std::vector<Standing> standings;
  standings.reserve(findings.size() + 1);
  for (const Finding& finding : findings) {
    const bool excused = finding.waiver && finding.standing == Standing::deviates;
    if (excused || !finding.waiver)
      standings.push_back(excused ? Standing::acceptable : finding.standing);
  }
  if (survey.interruption) standings.push_back(Standing::undecided);
  return verdict_of(standings);
}

const Measurement& Assessment::measurement(const Finding& finding) const {
  if (!finding.device || !finding.trait) throw std::logic_error("a scenario has no measurement");
  return survey.find(*finding.device)->traits.at(*finding.trait);
}

std::vector<Finding> judge_traits(const DeviceRecord& device, const Profile& expected) {
  std::vector<Finding> findings;
  for (const auto& [trait, standing] : diagnose(device.traits, expected).standings) {
    const Measurement& measurement = device.traits.at(trait);
    Finding finding{.name = name_of(trait),
                    .device = device.id,
                    .trait = trait,
                    .standing = standing,
                    .detail = to_text(trait, measurement)};
    if (const auto found = expected.find(trait); found != expected.end()) {
      finding.expectation = found->second;
      if (measurement.value)
        finding.detail +=
            fmt::format(", where {} is expected", to_text(trait, found->second.range));
    } else if (measurement.value) {
      finding.detail += ", and nothing is expected of it";
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

bool covers(const Waiver& waiver, const std::string& check, const std::optional<DeviceId>& device) {
  return lowercase(waiver.check) == lowercase(check) &&
         (!waiver.device || (device && device->name == *waiver.device));
}

void apply_waivers(const std::vector<Waiver>& waivers, Assessment& assessment) {
  for (const Waiver& waiver : waivers) {
    bool passed = false;
    bool needed = false;
    for (Finding& finding : assessment.findings) {
      if (!covers(waiver, finding.name, finding.device)) continue;
      passed = passed || finding.standing == Standing::acceptable;
      if (finding.standing != Standing::deviates && finding.standing != Standing::undecided)
        continue;
      finding.waiver = waiver.reason;
      needed = true;
    }
    if (passed && !needed) {
      assessment.notes.push_back(
          fmt::format("{}: {} passes, so this waiver can go.", waiver.place, waiver.check));
    }
  }
}

std::string to_text(Trait trait, const Range& range) {
  const std::string low = to_text(trait, range.low);
  const std::string high = to_text(trait, range.high);
  return low == high ? low : low + " to " + high;
}

std::string to_text(Trait trait, const Measurement& measurement) {
  if (measurement.value) {
    const std::string value = to_text(trait, *measurement.value);
    const std::string interval = to_text(trait, measurement.interval);
    return interval == value ? value : fmt::format("{} ({})", value, interval);
  }
  constexpr std::array labels{"not measured", "hidden", "out of reach", "unknown behaviour",
                              "wedged"};
  const std::string label = labels.at(static_cast<std::size_t>(measurement.absence));
  return measurement.reason.starts_with(label) ? measurement.reason
                                               : label + ": " + measurement.reason;
}

}  // namespace rocelab
