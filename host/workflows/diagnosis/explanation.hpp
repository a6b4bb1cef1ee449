#pragma once

#include "workflows/diagnosis/misbehaviour.hpp"

namespace rocelab {

/// A metric that is bad on the bench, with its value on the bench, on the twins, and on twins with
/// the expected traits. The values are medians over the seeds. For a rare symptom, which counts
/// even if only one seed shows it, they are the worst.
struct Symptom {
  SymptomMetric metric;
  std::optional<double> bench;
  std::optional<double> twins;
  std::optional<double> expected;
  /// For a rare symptom: the number of the bench's seeds that showed it.
  std::optional<std::size_t> affected_seeds;
};

/// The effect of changing one trait on one symptom, once the traits in Cause::together_with have
/// been changed.
struct Gain {
  SymptomMetric metric;
  std::optional<double> before;
  std::optional<double> after;
};

/// A trait that is blamed for the symptoms.
struct Cause {
  DeviceId device;
  Change change;
  /// The other causes that must be fixed together with this one, as indices into
  /// Explanation::causes.
  std::vector<std::size_t> together_with;
  std::vector<Gain> gains;
};

/// The conclusion about one device, or about a role for which the bench has no device.
struct DeviceResult {
  enum class Status : std::uint8_t { cleared, blamed, assumed, undetermined };

  DeviceId device;
  Status status = Status::undetermined;
  /// The traits that were not measured well enough, so that the twin had to assume them. A device
  /// with any such trait is cleared only by substitution.
  TraitList assumed;
};

/// The result of localizing an incident: the verdict, its symptoms and their causes.
struct Explanation {
  Verdict verdict = Verdict::healthy;
  std::vector<Symptom> symptoms;
  std::vector<Cause> causes;
  Substitution substitution;
  /// One for each device, or group of them, that is blamed without a cause.
  std::vector<Misbehaviour> misbehaviours;
  std::vector<DeviceResult> devices;
  /// For an inconclusive verdict, the reason.
  std::string reason;
  /// For an inconclusive verdict, the experiment to try next.
  std::string next;
  std::size_t twin_runs = 0;
  /// The scenario's duration and number of flows, to describe traffic that did not complete.
  Duration time_limit{};
  std::size_t flow_count = 0;

  /// Whether there are causes, and each merely differs from the reference without violating any
  /// expectation.
  bool is_advice() const;
  bool blames(const DeviceId& device, Trait trait) const;
};

/// Finds the devices that bring the bench's symptoms, by substitution. For those it finds the
/// smallest sets of traits that remove the symptoms from their twins, or else describes what they
/// do.
Explanation explain(const Incident& incident, const MakeLineup& make_lineup);

}  // namespace rocelab
