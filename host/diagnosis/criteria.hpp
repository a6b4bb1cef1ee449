#pragma once

#include "diagnosis/standard.hpp"

namespace rocelab {

/// How far past what is expected a trait may lie, besides its tolerance.
struct Margins {
  /// For each time, rate, size and share that has a nominal value, and for goodput.
  double general = 0;
  /// Instead: a share of the expected value, or an amount. These widen a user's bounds too.
  std::map<Trait, std::variant<double, Value>> own;

  /// From "10%", "receiver.cnp_interval=10%" or "receiver.cnp_interval=1us". Throws InputError.
  void add(std::string_view text);
  Expectation widen(Trait trait, Expectation expectation) const;
};

/// A known failure that is not to fail a qualification.
struct Waiver {
  std::string place;
  /// A trait's or a scenario's name.
  std::string check;
  /// Empty is every device.
  std::optional<std::string> device;
  std::string reason;
};

/// From "CHECK=REASON" or "CHECK@DEVICE=REASON". Throws InputError.
Waiver parse_waiver(std::string_view text, const std::string& place);
/// A table's `[[waiver]]`s. Throws InputError.
std::vector<Waiver> read_waivers(const Setting& table);

constexpr const char* default_profile(bool real) { return real ? "typical" : "reference"; }

/// What is expected of a bench: its `[expect]` table, and what flags make of that.
struct Criteria {
  /// Without one, each device has its default profile.
  std::optional<Standard> standard;
  /// These override it.
  Profile stated;
  Margins margins;

  /// The rest is for `qualify` alone.
  std::vector<Waiver> waivers;
  /// Paths.
  Words scenarios;
  std::optional<Duration> soak;

  /// With the margins. Throws InputError if a baseline has no such device among its several.
  Profile profile_for(const DeviceId& device, bool real, Rate link) const;
  std::map<Trait, Allowance> allowances(bool real) const;
  /// What the baseline measured of a device. Null if there is no baseline, or it lacks the device.
  const Fingerprint* baseline_of(const DeviceId& device) const;
  const Survey* baseline() const { return standard ? standard->baseline() : nullptr; }
};

/// Throws InputError.
Duration parse_soak(std::string_view text);
/// Paths in the table are relative to `folder`. Throws InputError.
Criteria read_criteria(const Setting& table, const std::string& folder);

}  // namespace rocelab
