#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "config/document.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

struct Expectation {
  Range range;
  /// A nominal value is met within the measurement's tolerance. A user's bounds stand as written.
  bool nominal = true;
  /// Of the earlier measurement that it comes from: the interval, and how that was made.
  std::optional<Range> measured;
  bool through_os = false;
  /// Of a limit: where it comes from. A limit says only what no sound device exceeds. So it goes
  /// unjudged where the bench cannot reach it, and a value within it may still cause a symptom.
  std::optional<std::string> limit_source;
  /// The range is stated for a link of this rate, and grows in proportion to a device's own.
  std::optional<Rate> at_link_rate;
  /// Of a limit: a value up to this is so common that it is never advised against.
  std::optional<Value> ordinary_up_to;
  /// Of a limit on a rate: the most that this bench can show.
  std::optional<Rate> most_offered;

  bool is_from_bound() const {
    return measured && measured->low != Value(Beyond{}) && measured->high == Value(Beyond{});
  }
};

/// Behaviour that a profile accepts, but that the reader of a verdict should know of.
struct Allowance {
  /// "design choice" or "setting".
  std::string kind;
  std::string reason;
  /// Only a value above this is worth naming. Without it, any but the reference value is.
  std::optional<Value> above;
};

/// Which values are acceptable. A trait that is left out may have any.
using Profile = std::map<Trait, Expectation>;

/// Reads a table's `sender`, `switch` and `receiver`. Throws InputError.
Profile read_expectations(const Setting& table);

struct ProfileFile {
  std::string name;
  std::string summary;
  /// Where the behaviour is documented.
  std::string source;
  Profile stated;
  /// Whether the traits that it leaves out must have their reference values.
  bool others_are_reference = false;
  std::map<Trait, Allowance> allowances;

  /// Whether it describes a documented fault, and not a sound device. Only for the built-in ones.
  bool is_fault() const { return name != "reference" && name != "spec" && name != "typical"; }

  Profile profile() const;
  /// A device that meets it, and is otherwise the reference.
  Personality personality(Role role) const;
};

/// Throws InputError.
ProfileFile read_profile(const Setting& file, std::string name);

/// By file name, as the folder profiles/ held them when the program was built.
std::map<std::string, std::string_view> built_in_profile_texts();
/// `reference`, `spec` and `typical`, and then the documented faults.
const std::vector<ProfileFile>& built_in_profiles();
/// Null if none has the name.
const ProfileFile* find_built_in(std::string_view name);
std::optional<Profile> built_in_profile(std::string_view name);

/// Expects what a known-good device was measured to do.
Profile profile_of(const Fingerprint& fingerprint);

}  // namespace rocelab
