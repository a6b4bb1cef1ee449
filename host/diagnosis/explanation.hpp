#pragma once

#include "diagnosis/incident.hpp"
#include "diagnosis/replay.hpp"

namespace rocelab {

/// The medians of a figure in which the bench is ill; or the worst values, if any seed may show it.
struct Symptom {
  Gauge gauge;
  std::optional<double> bench;
  std::optional<double> twins;
  std::optional<double> expected;
  /// Of the latter kind: on how many of the bench's seeds it showed.
  std::optional<std::size_t> ill_seeds;
};

/// What a change does to one symptom, with the rest of its cure in place.
struct Gain {
  Gauge gauge;
  std::optional<double> before;
  std::optional<double> after;
};

struct Cause {
  DeviceId device;
  Change change;
  /// The other causes that must be restored with it, by their places in the list.
  std::vector<std::size_t> together_with;
  std::vector<Gain> gains;
};

/// How one device, or a role that the bench lacks, comes out.
struct Acquittal {
  enum class Status : std::uint8_t { cleared, blamed, assumed, open };

  DeviceId device;
  Status status = Status::open;
  /// What its twin had to assume. A device with any such trait is never cleared.
  std::vector<Trait> assumed;
};

struct Explanation {
  Verdict verdict = Verdict::healthy;
  std::vector<Symptom> symptoms;
  std::vector<Cause> causes;
  std::vector<Acquittal> devices;
  /// Of an inconclusive verdict: why, and the experiment to try.
  std::string doubt;
  std::string next;
  std::size_t twin_runs = 0;

  bool is_advice() const;
  bool blames(const DeviceId& device, Trait trait) const;
};

/// Checks that the devices' twins show what the bench did, and finds the smallest sets of traits
/// whose restoring removes it.
Explanation explain(const Incident& incident, const MakeTwins& make_twins);

/// The setting that governs a trait in a vendor's devices. Empty if none is known.
std::string_view vendor_setting(Trait trait);

}  // namespace rocelab
