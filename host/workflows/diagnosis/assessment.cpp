#include "workflows/diagnosis/assessment.hpp"

#include "workflows/diagnosis/curves.hpp"
#include "workflows/diagnosis/responses.hpp"

namespace rocelab {

namespace {

/// Judges a measurement against the baseline when either shows a behaviour that no trait describes.
/// The finding is then acceptable only if the two raw curves agree. Returns false, and leaves
/// `finding` alone, if neither shows such a behaviour or the trait is hidden or wedged.
bool judge_unknown_behaviour(Trait trait, const Measurement& current, const Fingerprint& baseline,
                             Finding& finding) {
  const auto earlier = baseline.find(trait);
  const bool was_unknown =
      earlier != baseline.end() && earlier->second.is_absent(Absence::unknown_behaviour);
  const bool is_unknown = current.is_absent(Absence::unknown_behaviour);
  // A hidden or wedged trait keeps the standing that it already has.
  const bool is_excused = current.is_absent(Absence::hidden) || current.is_absent(Absence::wedged);
  if ((!was_unknown && !is_unknown) || is_excused) return false;

  finding.standing = Standing::undecided;
  if (was_unknown != is_unknown) {
    finding.detail +=
        was_unknown ? "; the baseline's behaviour was of an unknown kind, so take a new baseline"
                    : "; the baseline has no curve to compare it with";
    return true;
  }
  switch (match_curves(current, earlier->second)) {
    case CurveMatch::agree:
      finding.standing = Standing::acceptable;
      finding.detail += "; its raw curve agrees with the baseline's";
      break;
    case CurveMatch::differ:
      finding.standing = Standing::deviates;
      finding.detail += "; its raw curve differs from the baseline's";
      break;
    case CurveMatch::unclear:
      finding.detail += "; no raw curve shows that it is as in the baseline";
      break;
  }
  return true;
}

/// Judges a trait that has no value in the baseline by its response curves, if both sides have
/// those. Returns false, and leaves `finding` alone, if they do not.
bool judge_responses(Trait trait, const Measurement& current, const Fingerprint& baseline,
                     Finding& finding) {
  const auto earlier = baseline.find(trait);
  if (earlier == baseline.end() || earlier->second.responses.empty() || current.responses.empty())
    return false;
  const std::optional<std::string> difference =
      response_difference(current.responses, earlier->second.responses);
  finding.standing = difference ? Standing::deviates : Standing::acceptable;
  finding.detail += "; " + difference.value_or("its responses agree with the baseline's");
  return true;
}

/// Whether the response curves that also show this trait agree with the baseline's.
bool responds_as_baseline(Trait trait, const Fingerprint& current, const Fingerprint& baseline) {
  const std::optional<Trait> holder = declaration(trait).responses_in;
  if (!holder || !current.contains(*holder) || !baseline.contains(*holder)) return false;
  const std::vector<ResponseCurve>& now = current.at(*holder).responses;
  const std::vector<ResponseCurve>& before = baseline.at(*holder).responses;
  return !now.empty() && !before.empty() && !response_difference(now, before);
}

/// Whether the report should point out an accepted value: it exceeds the allowance's `above`, or,
/// if there is none, it differs from the reference value.
bool is_worth_naming(Trait trait, const Measurement& measurement, const Allowance& allowance) {
  if (!measurement.value) return false;
  if (allowance.above) return measurement.interval.low > *allowance.above;
  const Value& reference = declaration(trait).reference;
  return judge(trait, measurement, {{reference, reference}}) == Standing::deviates;
}

}  // namespace

Verdict Assessment::verdict() const {
  std::vector<Standing> standings;
  standings.reserve(findings.size() + 1);
  for (const Finding& finding : findings) {
    if (!finding.waiver) standings.push_back(finding.standing);
    if (finding.waiver && finding.standing == Standing::deviates)
      standings.push_back(Standing::acceptable);
  }
  if (survey.interruption) standings.push_back(Standing::undecided);
  return verdict_of(standings);
}

const Measurement& Assessment::measurement(const Finding& finding) const {
  if (!finding.device || !finding.trait) throw std::logic_error("a scenario has no measurement");
  return survey.find(*finding.device)->traits.at(*finding.trait);
}

std::vector<Finding> judge_traits(const DeviceRecord& device, const Requirements& requirements) {
  const auto& [expected, allowances, baseline] = requirements;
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
      if (const auto difference =
              response_difference(measurement.responses, found->second.responses))
        finding.detail += "; " + *difference;
    } else if (baseline == nullptr ||
               !(judge_responses(trait, measurement, *baseline, finding) ||
                 judge_unknown_behaviour(trait, measurement, *baseline, finding))) {
      finding.detail += measurement.value ? ", and nothing is expected of it" : "";
    }
    if (finding.standing == Standing::undecided && baseline != nullptr &&
        responds_as_baseline(trait, device.traits, *baseline)) {
      finding.standing = Standing::unjudged;
      finding.detail += "; the response curves decide instead, and agree with the baseline's";
    }

    const auto allowance = allowances.find(trait);
    const bool accepted = standing == Standing::acceptable || standing == Standing::unjudged;
    if (accepted && allowance != allowances.end() &&
        is_worth_naming(trait, measurement, allowance->second)) {
      finding.allowance = allowance->second;
      finding.detail += "; accepted as a " + allowance->second.kind;
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

const ProfileFile* fault_profile_like(Trait trait, const Measurement& measurement) {
  for (const ProfileFile& file : built_in_profiles()) {
    if (file.is_fault() && file.stated.contains(trait) &&
        judge(trait, measurement, file.stated.at(trait)) == Standing::acceptable)
      return &file;
  }
  return nullptr;
}

bool covers(const Waiver& waiver, const std::string& check, const std::optional<DeviceId>& device) {
  return lowercase(waiver.check) == lowercase(check) &&
         (!waiver.device || (device && device->name == *waiver.device));
}

void apply_waivers(const std::vector<Waiver>& waivers, Assessment& assessment) {
  for (const Waiver& waiver : waivers) {
    bool check_passed = false;
    bool waiver_used = false;
    for (Finding& finding : assessment.findings) {
      if (!covers(waiver, finding.name, finding.device)) continue;
      check_passed = check_passed || finding.standing == Standing::acceptable;
      if (finding.standing != Standing::deviates && finding.standing != Standing::undecided)
        continue;
      finding.waiver = waiver.reason;
      waiver_used = true;
    }
    if (check_passed && !waiver_used) {
      assessment.notes.push_back(
          fmt::format("{}: {} passes, so this waiver can go.", waiver.place, waiver.check));
    }
  }
}

std::string to_text(Trait trait, const Range& range) {
  std::string low = to_text(trait, range.low);
  const std::string high = to_text(trait, range.high);
  if (low == high) return low;
  const auto* const first = std::get_if<Choice>(&range.low);
  if (const auto* const last = std::get_if<Choice>(&range.high);
      first != nullptr && last != nullptr) {
    Words names;
    for (Choice choice = *first; choice <= *last; ++choice.index)
      names.push_back(to_text(trait, Value(choice)));
    return one_of(names);
  }
  return range.high == Value(Beyond{}) ? low + " or more" : low + " to " + high;
}

std::string value_text(Trait trait, const Measurement& measurement) {
  return measurement.is_bound() ? to_text(trait, measurement.interval)
                                : to_text(trait, measurement.value.value_or(Beyond{}));
}

std::string label_of(Absence absence) {
  switch (absence) {
    case Absence::hidden: return "hidden";
    case Absence::unreachable: return "out of reach";
    case Absence::unknown_behaviour: return "unknown behaviour";
    case Absence::wedged: return "wedged";
    case Absence::invalid: break;
  }
  return "not measured";
}

std::string to_text(Trait trait, const Measurement& measurement) {
  if (measurement.value) {
    const std::string value = value_text(trait, measurement);
    const std::string interval = to_text(trait, measurement.interval);
    return interval == value ? value : fmt::format("{} ({})", value, interval);
  }
  const std::string label = label_of(measurement.absence);
  return measurement.reason.starts_with(label) ? measurement.reason
                                               : label + ": " + measurement.reason;
}

}  // namespace rocelab
