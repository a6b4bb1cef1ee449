#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "traits/personality.hpp"
#include "wire/psn.hpp"

namespace rocelab {

/// One of the frames that prove a measurement.
struct Evidence {
  bool from_tester = false;
  /// "WRITE", "NAK", ...
  std::string packet;
  Psn psn;
  /// Its first bit at the tester's port, from the start of its experiment.
  Time time;
};

/// Why a trait has no value.
enum class Absence : std::uint8_t {
  /// The experiment went wrong, or its records cannot be trusted.
  invalid,
  /// Other traits leave this one nothing to show, which is no deviation.
  hidden,
  /// No experiment can show it on this bench.
  unreachable,
  /// The device does something that the trait does not describe.
  unknown_behaviour,
  /// The device stopped working.
  wedged,
};

/// In the order of the enumeration.
Words absence_names();

/// What an experiment saw, before any fitting.
struct Curve {
  /// With their units, as in "time_ns".
  std::string x;
  std::string y;
  std::vector<std::array<double, 2>> points;
};

struct Measurement {
  /// Empty if the trait could not be measured; `absence` and `reason` then say why.
  std::optional<Value> value;
  /// Holds the true value.
  Range interval;
  Absence absence = Absence::invalid;
  std::string reason;
  /// Its frames passed through an operating system, which widens its tolerance.
  bool through_os = false;
  std::vector<Evidence> evidence;
  Curve curve;

  bool lacks_for(Absence why) const { return !value && absence == why; }

  /// The experiment could go no further than `value`, and the true one lies somewhere above.
  bool is_bound() const {
    return value && *value != Value(Beyond{}) && interval.high == Value(Beyond{});
  }

  static Measurement at_least(const Value& reached, std::vector<Evidence> evidence = {}) {
    return {.value = reached, .interval = {reached, Beyond{}}, .evidence = std::move(evidence)};
  }
  static Measurement exactly(const Value& value, std::vector<Evidence> evidence = {}) {
    return {.value = value, .interval = {value, value}, .evidence = std::move(evidence)};
  }
  static Measurement failed(std::string reason, Absence absence = Absence::invalid,
                            Curve curve = {}) {
    return {.absence = absence, .reason = std::move(reason), .curve = std::move(curve)};
  }
};

/// A device's measured traits.
using Fingerprint = std::map<Trait, Measurement>;

/// Marks as hidden each unmeasured trait whose declared rule holds.
void mark_hidden(Fingerprint& fingerprint);

/// What a simulated device is given for a measurement that has a value. For a bound that is
/// `usual` if the bound allows it, and otherwise `never` or `unlimited` where the trait has that.
Value value_for_model(Trait trait, const Measurement& measurement, const Value& usual);

/// The measured values, and the reference for the rest.
Personality personality_of(const Fingerprint& fingerprint);

}  // namespace rocelab
