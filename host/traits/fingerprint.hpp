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

struct Measurement {
  /// Empty if the trait could not be measured; `reason` then says why.
  std::optional<Value> value;
  /// Holds the true value.
  Range interval;
  std::string reason;
  /// Another trait's value leaves this one nothing to show, which is no deviation.
  bool hidden = false;
  /// What counts as the same value, for the way in which this one was measured.
  Tolerance tolerance;
  std::vector<Evidence> evidence;

  static Measurement exactly(const Value& value, std::vector<Evidence> evidence = {}) {
    return {.value = value, .interval = {value, value}, .evidence = std::move(evidence)};
  }
  static Measurement failed(std::string reason) { return {.reason = std::move(reason)}; }
};

/// A device's measured traits.
using Fingerprint = std::map<Trait, Measurement>;

/// Sets `hidden` on each unmeasured trait whose declared rule holds.
void mark_hidden(Fingerprint& fingerprint);

/// Reads the values and intervals of a result of `probe` or `localize`. Throws InputError.
Fingerprint read_fingerprint(const std::string& path);

/// The measured values, and the reference for the rest.
Personality personality_of(const Fingerprint& fingerprint);

}  // namespace rocelab
