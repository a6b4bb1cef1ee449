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
  /// When the frame's first bit passed the tester's port, from the start of the experiment.
  Time time;
};

/// Why a trait has no value.
enum class Absence : std::uint8_t {
  /// The experiment went wrong, or its records cannot be trusted.
  invalid,
  /// The values of other traits make this one unobservable. That is not a deviation.
  hidden,
  /// No experiment can measure the trait on this bench.
  unreachable,
  /// The device does something that the trait does not describe.
  unknown_behaviour,
  /// The device stopped working.
  wedged,
};

/// Returns the names that results use for Absence, in the order of the enumeration.
Words absence_names();

/// The raw points of an experiment, before any fitting.
struct Curve {
  /// The names of the axes, with their units, as in "time_ns".
  std::string x;
  std::string y;
  std::vector<std::array<double, 2>> points;
};

/// How a device responded to a standard stimulus. No model is fitted to it, so it also describes a
/// behaviour that has no name. The same stimulus gives the same `x` values on every device, though
/// a curve may end early.
struct ResponseCurve {
  /// At `x`, repeated trials gave responses from `low` to `high`.
  struct Point {
    double x = 0;
    double low = 0;
    double high = 0;
  };

  /// Such as "one CNP". It identifies the curve among those of its trait.
  std::string stimulus;
  /// The names of the axes, as in Curve.
  std::string x;
  std::string y;
  /// Two responses count as the same if they differ by at most this fraction of the larger one.
  double tolerance = 0;
  std::vector<Point> points;
};

/// The result of measuring one trait on one device.
struct Measurement {
  /// Empty if the trait could not be measured; `absence` and `reason` then say why.
  std::optional<Value> value;
  /// The interval in which the true value lies.
  Range interval;
  Absence absence = Absence::invalid;
  std::string reason;
  /// Whether the timestamps were taken through an operating system, which widens the tolerance.
  bool through_os = false;
  /// Whether the tester's clock or the device's own jitter keeps the interval wider than the
  /// trait's tolerance. The truth is then only known to lie within the interval.
  bool blurred = false;
  /// For a delay: by how much the device's own answers vary around `value`, in either direction.
  Duration spread{};
  std::vector<Evidence> evidence;
  Curve curve;
  /// The responses from which the value was classified. They are kept even if there is no value.
  std::vector<ResponseCurve> responses;

  /// Whether there is no value, and `why` is the cause.
  bool is_absent(Absence why) const { return !value && absence == why; }

  /// Whether `value` is only a lower bound, because the experiment could go no higher.
  bool is_bound() const {
    return value && *value != Value(Beyond{}) && interval.high == Value(Beyond{});
  }

  /// Makes a lower bound. Its interval ends at Beyond, which stands for `never` or `unlimited`.
  static Measurement at_least(const Value& bound, std::vector<Evidence> evidence = {}) {
    return {.value = bound, .interval = {bound, Beyond{}}, .evidence = std::move(evidence)};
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

/// Marks each trait that has no value as hidden, if the values of other traits make it unobservable
/// (see `Declaration::hidden`).
void mark_hidden(Fingerprint& fingerprint);

/// Whether a trait's measured value is what the device's other measured traits imply for it (see
/// `Declaration::derived`).
bool follows_from_others(Trait trait, const Fingerprint& fingerprint);

/// Returns the value that a simulated device should have to match a measurement. If that is only a
/// lower bound, the result is `usual` when the bound allows it. Otherwise it is `never` or
/// `unlimited` if the trait has such a value, or else the bound itself.
Value value_for_model(Trait trait, const Measurement& measurement, const Value& usual);

/// Returns the personality of a twin: the measured values, and the reference values for the rest.
Personality personality_of(const Fingerprint& fingerprint);

}  // namespace rocelab
