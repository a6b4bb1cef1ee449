#pragma once

#include "workflows/diagnosis/standard.hpp"

namespace rocelab {

/// How far a trait may lie outside its expected range, in addition to its tolerance.
struct Margins {
  /// A fraction that applies to goodput, and to each time, rate, size or share with a nominal
  /// value.
  double general = 0;
  /// Margins for single traits, which replace `general`: a fraction of the expected value, or an
  /// absolute amount. Unlike `general`, they also widen bounds that the user stated.
  std::map<Trait, std::variant<double, Value>> per_trait;

  /// Parses "10%", "receiver.cnp_interval=10%" or "receiver.cnp_interval=1us". Throws InputError.
  void add(std::string_view text);
  Expectation widen(Trait trait, Expectation expectation) const;
};

/// A known failure that should not fail a qualification.
struct Waiver {
  /// Where the waiver is written, for messages.
  std::string place;
  /// A trait's or a scenario's name.
  std::string check;
  /// Empty means every device.
  std::optional<std::string> device;
  std::string reason;
};

/// Parses "CHECK=REASON" or "CHECK@DEVICE=REASON". Throws InputError.
Waiver parse_waiver(std::string_view text, const std::string& place);
/// Reads a table's `[[waiver]]` entries. Throws InputError.
std::vector<Waiver> read_waivers(const Setting& table);

/// The built-in profile for a real or a simulated device, if the bench names none.
constexpr const char* default_profile(bool is_real) { return is_real ? "typical" : "reference"; }

/// The pass criteria of a bench: its `[expect]` table, as modified by command-line flags.
struct Criteria {
  /// The profile or baseline to judge against. If empty, each device gets its default profile.
  std::optional<Standard> standard;
  /// Expectations for single traits, which override `standard`.
  Profile stated;
  Margins margins;

  /// The remaining fields are used only by `qualify`.
  std::vector<Waiver> waivers;
  /// The paths of the user's scenario files.
  Words scenarios;
  /// The length of each soak test, if it is not the default.
  std::optional<Duration> soak;

  /// The expectations for a device, including margins. Throws InputError if the baseline has
  /// several devices of that role, and none with that name.
  Profile profile_for(const DeviceId& device, bool is_real, Rate link) const;
  std::map<Trait, Allowance> allowances(bool is_real) const;
  /// The baseline's measurements of a device. Null if there is no baseline, or if it lacks the
  /// device.
  const Fingerprint* baseline_of(const DeviceId& device) const;
  const Survey* baseline() const { return standard ? standard->baseline() : nullptr; }
};

/// Parses the length of a soak test. Throws InputError.
Duration parse_soak(std::string_view text);
/// Paths in the table are relative to `folder`. Throws InputError.
Criteria read_criteria(const Setting& table, const std::string& folder);

}  // namespace rocelab
