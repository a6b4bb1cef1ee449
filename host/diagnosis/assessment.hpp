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

  bool counts_as(Standing wanted) const { return standing == wanted && !waiver; }
  bool fails() const { return counts_as(Standing::deviates) || counts_as(Standing::wedged); }
};

/// A survey, judged.
struct Assessment {
  Survey survey;
  std::vector<Finding> findings;
  /// What the reader should know, though it changes no verdict.
  Words notes;

  Verdict verdict() const;
  /// Of a finding that has a trait.
  const Measurement& measurement(const Finding& finding) const;
};

/// A finding for each of the device's traits.
std::vector<Finding> judge_traits(const DeviceRecord& device, const Profile& expected);

/// Excuses what deviates or is undecided, but never a wedged device. Notes the waivers that excuse
/// nothing.
void apply_waivers(const std::vector<Waiver>& waivers, Assessment& assessment);
/// Whether the waiver names this check of this device.
bool covers(const Waiver& waiver, const std::string& check, const std::optional<DeviceId>& device);

/// "3us" or "1us to 4us".
std::string to_text(Trait trait, const Range& range);
/// "3us (2.99us to 3.01us)", or why there is no value.
std::string to_text(Trait trait, const Measurement& measurement);

}  // namespace rocelab
