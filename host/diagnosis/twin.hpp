#pragma once

#include "diagnosis/assessment.hpp"

namespace rocelab {

/// One of a bench's devices, as it was measured and as it should be.
struct Patient {
  DeviceId id;
  /// Among its role's devices.
  std::size_t index = 0;
  Fingerprint traits;
  Profile expected;
};

/// Why a trait should have another value.
enum class Basis : std::uint8_t {
  expected,
  /// Nothing is expected of it, but a device that fares otherwise has that value.
  peer,
  /// Nothing is expected of it, so the reference value is only advice.
  reference,
};

/// One trait of one twin, given another value.
struct Change {
  std::size_t patient = 0;
  Trait trait{};
  Value to;
  Basis basis = Basis::expected;
};

/// A personality for each patient, in order.
using Cast = std::vector<Personality>;

/// The reference value if that is acceptable, and otherwise the nearest bound.
Value restored_value(Trait trait, const Profile& expected);

/// What was measured, and what is expected where nothing was. A value that cannot be told from the
/// expected one is taken to be that.
Personality twin_of(const Patient& patient);
/// The traits that its twin had to assume.
std::vector<Trait> assumed_traits(const Patient& patient);

Cast changed(Cast cast, std::span<const Change> changes);

/// Restores each deviation. A switch's depths that merely scale with its `pfc_xoff` go with that.
std::vector<Change> restorations(std::span<const Patient> patients);
/// Of the traits of which nothing is expected: those that make two devices alike. The one that has
/// the reference value keeps it, and otherwise the one that fares better.
std::vector<Change> swaps(std::span<const Patient> patients, std::size_t worse, std::size_t better);
/// Of the traits of which nothing is expected: those that give the reference values.
std::vector<Change> advice(std::span<const Patient> patients);

}  // namespace rocelab
