#pragma once

#include "diagnosis/criteria.hpp"
#include "diagnosis/verdict.hpp"

namespace rocelab {

/// One trait of one device, or one scenario, and how it stands.
struct Finding {
  /// The trait's or the scenario's.
  std::string name;
  /// Empty for a user's scenario.
  std::optional<DeviceId> device;
  std::optional<Trait> trait;
  std::optional<Expectation> expectation;
  Standing standing = Standing::unjudged;
  /// What was found and what is expected, as a clause.
  std::string detail;
  /// The reason for which it does not count.
  std::optional<std::string> waiver;
  /// It deviates, but was not shown to cause the symptom.
  bool unblamed = false;
  /// The profile accepts its value as a design choice or a setting.
  std::optional<Allowance> allowance;

  bool counts_as(Standing wanted) const { return standing == wanted && !waiver; }
  bool fails() const { return counts_as(Standing::deviates) || counts_as(Standing::wedged); }
};

/// A survey, judged.
struct Assessment {
  Survey survey;
  std::vector<Finding> findings;
  /// What the reader should know, though it changes no verdict.
  Words notes;
  /// The bench's traits and checks that the command left out. They have no measurement.
  std::vector<Finding> left_out;

  Verdict verdict() const;
  /// Of a finding that has a trait.
  const Measurement& measurement(const Finding& finding) const;
};

/// What one device is held to.
struct Requirements {
  Profile expected;
  std::map<Trait, Allowance> allowances;
  /// Null without a baseline.
  const Fingerprint* baseline = nullptr;
};

/// A finding for each of the device's traits.
std::vector<Finding> judge_traits(const DeviceRecord& device, const Requirements& requirements);

/// The built-in fault profile that has this value of the trait, or null.
const ProfileFile* fault_profile_like(Trait trait, const Measurement& measurement);

/// Excuses what deviates or is undecided, but never a wedged device. Notes the waivers that excuse
/// nothing.
void apply_waivers(const std::vector<Waiver>& waivers, Assessment& assessment);
/// Whether the waiver names this check of this device.
bool covers(const Waiver& waiver, const std::string& check, const std::optional<DeviceId>& device);

/// "3us", "1us to 4us" or "400KB or more".
std::string to_text(Trait trait, const Range& range);
/// Of one that has a value: "3us", or for a bound "400KB or more".
std::string value_text(Trait trait, const Measurement& measurement);
/// "3us (2.99us to 3.01us)", or why there is no value.
std::string to_text(Trait trait, const Measurement& measurement);

}  // namespace rocelab
