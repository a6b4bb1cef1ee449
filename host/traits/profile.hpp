#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "common/config/setting.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// The values of one trait that a profile accepts. A "limit" is a looser kind of expectation: a
/// bound that no healthy device exceeds. A limit is not judged if the bench cannot reach it, and a
/// value within a limit may still cause a symptom.
struct Expectation {
  Range range;
  /// If true, `range` is a nominal value, and is widened by the trait's tolerance before it is
  /// compared. A minimum and maximum that a user gives are exact.
  bool nominal = true;
  /// If the expectation comes from an earlier measurement, that measurement's interval.
  std::optional<Range> measured;
  /// That measurement's `through_os` and `responses`.
  bool through_os = false;
  std::vector<ResponseCurve> responses;
  /// The profile does not state this expectation, which follows from those of other traits.
  bool is_derived = false;
  /// The document from which a limit is taken. It is set if, and only if, this expectation is a
  /// limit.
  std::optional<std::string> limit_source;
  /// If set, the range applies to a link of this rate, and scales with the device's link rate.
  std::optional<Rate> at_link_rate;
  /// For a limit: values up to this one are so common that a verdict never advises changing them.
  std::optional<Value> ordinary_up_to;
  /// For a limit on a rate: the highest rate that this bench can offer to the device.
  std::optional<Rate> max_offered;

  /// Whether the earlier measurement was only a lower bound.
  bool is_from_bound() const {
    return measured && measured->low != Value(Beyond{}) && measured->high == Value(Beyond{});
  }
};

/// Behaviour that a profile accepts, but that the reader of a verdict should know of.
struct Allowance {
  /// "design choice" or "setting".
  std::string kind;
  std::string reason;
  /// If set, only values above this are reported. Otherwise, every value except the reference value
  /// is reported.
  std::optional<Value> above;
};

/// The acceptable values of each trait. A trait that is left out may have any value.
using Profile = std::map<Trait, Expectation>;

/// Reads the sub-tables `sender`, `switch` and `receiver` of `table`. Throws InputError.
Profile read_expectations(const Setting& table);

/// The contents of a profile's TOML file, built in or written by a user.
struct ProfileFile {
  std::string name;
  std::string summary;
  /// Where the behaviour is documented.
  std::string source;
  /// The expectations that the file lists.
  Profile stated;
  /// Whether the traits that the file leaves out must have their reference values.
  bool others_are_reference = false;
  std::map<Trait, Allowance> allowances;

  /// Whether a built-in profile describes a documented fault, as opposed to a healthy device.
  bool is_fault() const { return others_are_reference && !stated.empty(); }

  /// Returns the stated expectations, plus the reference values if `others_are_reference` is set.
  Profile profile() const;
  /// Returns a device that meets this profile, and is as close to the reference as that allows.
  Personality personality(Role role) const;
};

/// Throws InputError.
ProfileFile read_profile(const Setting& file, std::string name);

/// Returns the text of each file in profiles/, by file name. The build embeds these files.
std::map<std::string, std::string_view> built_in_profile_texts();
/// Returns the profiles of healthy devices, followed by the documented faults.
const std::vector<ProfileFile>& built_in_profiles();
/// Returns null if no built-in profile has this name.
const ProfileFile* find_built_in(std::string_view name);
std::optional<Profile> built_in_profile(std::string_view name);

/// Returns a profile that expects what a known-good device was measured to do.
Profile profile_of(const Fingerprint& fingerprint);

}  // namespace rocelab
