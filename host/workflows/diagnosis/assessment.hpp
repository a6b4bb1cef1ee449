#pragma once

#include "workflows/diagnosis/criteria.hpp"
#include "workflows/diagnosis/verdict.hpp"

namespace rocelab {

/// The judgement of one check: a trait of a device, or a scenario.
struct Finding {
  /// The name of the trait or of the scenario.
  std::string name;
  /// Empty for a user's scenario.
  std::optional<DeviceId> device;
  std::optional<Trait> trait;
  std::optional<Expectation> expectation;
  Standing standing = Standing::unjudged;
  /// A clause that gives the measured and the expected value.
  std::string detail;
  /// If the finding is waived, the reason given for that.
  std::optional<std::string> waiver;
  /// The trait deviates, but was not shown to cause the symptom.
  bool unblamed = false;
  /// Set if the profile accepts the value as a design choice or a setting.
  std::optional<Allowance> allowance;

  bool counts_as(Standing wanted) const { return standing == wanted && !waiver; }
  bool fails() const { return counts_as(Standing::deviates) || counts_as(Standing::wedged); }
};

/// A survey's measurements, with the judgement of each.
struct Assessment {
  Survey survey;
  std::vector<Finding> findings;
  /// Remarks for the user, which do not affect the verdict.
  Words notes;
  /// The traits and checks that the command did not run. They have no measurement.
  std::vector<Finding> left_out;

  Verdict verdict() const;
  /// The measurement behind a finding, which must be about a trait.
  const Measurement& measurement(const Finding& finding) const;
};

/// The expectations, allowances and baseline against which one device is judged.
struct Requirements {
  Profile expected;
  /// The traits whose values the profile accepts as a design choice or a setting.
  std::map<Trait, Allowance> allowances;
  /// Null without a baseline.
  const Fingerprint* baseline = nullptr;
};

/// Returns a finding for each of the device's traits.
std::vector<Finding> judge_traits(const DeviceRecord& device, const Requirements& requirements);

/// The built-in fault profile that matches this measurement of the trait, or null.
const ProfileFile* fault_profile_like(Trait trait, const Measurement& measurement);

/// Applies the waivers to deviating and undecided findings, but never to a wedged device. Adds a
/// note for each waiver whose check passes anyway.
void apply_waivers(const std::vector<Waiver>& waivers, Assessment& assessment);
/// Whether the waiver names this check of this device.
bool covers(const Waiver& waiver, const std::string& check, const std::optional<DeviceId>& device);

/// Formats a range, as in "3us", "1us to 4us" or "400KB or more".
std::string to_text(Trait trait, const Range& range);
/// Formats a measurement that has a value, as in "3us", or "400KB or more" if it is only a bound.
std::string value_text(Trait trait, const Measurement& measurement);
/// The value and its interval, as in "3us (2.99us to 3.01us)", or the reason why there is no value.
std::string to_text(Trait trait, const Measurement& measurement);
/// Why a trait has no value, in a word or two for a report.
std::string label_of(Absence absence);

}  // namespace rocelab
