#pragma once

#include "workflows/diagnosis/lineup.hpp"

// Finds the device that brings a symptom, with no model of that device: it is kept, and stand-ins
// take the place of the others.
namespace rocelab {

/// The runs of one lineup, tested against those of its control for one symptom.
struct LineupTrial {
  /// The devices that were on trial.
  std::vector<DeviceId> devices;
  SymptomMetric metric;
  Control control = Control::stand_ins;
  /// Whether the symptom came. It is empty if that could not be told, for the reason `obstacle`.
  std::optional<bool> symptom;
  std::string obstacle;

  /// How many runs each side had, and how many of those were ill.
  std::size_t runs = 0;
  std::size_t ill_runs = 0;
  std::size_t ill_control_runs = 0;
  /// The chance that the lineup would have at least so many of the ill runs, if it were no worse
  /// than its control. This is Fisher's exact test, one-sided.
  double p_value = 1;
  /// The metric in a typical run of each side, and how much worse the first is, as a log ratio. If
  /// the symptom came, the first is a typical ill run.
  std::optional<double> value;
  std::optional<double> control_value;
  double excess = 0;
  /// The index of that run's seed.
  std::size_t typical_seed = 0;
};

/// One device that shows a symptom among stand-ins, or several that show it only together.
struct Culprit {
  Lineup devices;
  /// Those devices, and any switch that could not be taken out of their path.
  Lineup lineup;
  LineupTrial trial;
};

struct Substitution {
  /// The trial of each device alone, followed by those of several.
  std::vector<LineupTrial> trials;
  /// The trial of the whole bench, for its worst symptom.
  std::optional<LineupTrial> bench;
  /// The worst comes first.
  std::vector<Culprit> culprits;
  /// The devices that show no symptom together, once the culprits have been replaced.
  Lineup cleared;
  /// Why some symptom was traced to no device, if that is so.
  std::string obstacle;

  bool blames(std::size_t dut) const;
  /// Whether a culprit is far worse among stand-ins than the whole bench was, while another gives
  /// just the bench's symptom. The stand-ins have then exposed a weakness that the bench did not.
  bool is_latent(const Culprit& culprit) const;
};

/// Traces the bench's `symptoms` to its devices. The player's stand-ins must be free of them.
Substitution substitute(LineupPlayer& player, const MetricList& symptoms);

/// If just one device of a group is clearly worse alone than the stand-ins, returns that device.
/// The others then only make its fault cost more. Otherwise this returns the group.
Culprit source_within(const Culprit& group, const Substitution& substitution,
                      const LineupPlayer& player);

/// For real hosts whose goodput nothing predicts: compares each host alone with another host in the
/// same role.
Substitution compare_hosts(LineupPlayer& player);

}  // namespace rocelab
