#pragma once

#include "probes/experiments.hpp"
#include "probes/outflow.hpp"
#include "probes/samples.hpp"

// The parts of the experiment on a sender's rate. Each builds on what those before it found.
namespace rocelab::dcqcn {

/// What CNPs were seen to do. Times are as the tester sees them, cables included.
struct Cuts {
  Measurement reaction;
  Measurement first_cut;
  Measurement period;
  /// In bit/s: before any CNP, and after the first.
  double full_rate = 0;
  double cut_rate = 0;
  /// From a CNP's first bit to the slower rate, over all trials.
  Duration quickest{};
  Duration slowest{};
};

/// Empty if CNPs do not slow the sender.
std::optional<Cuts> measure_cuts(Rig& sender);
Measurement measure_increase_period(Rig& sender, const Cuts& cuts);
Measurement measure_additive_step(Rig& sender, const Cuts& cuts, Duration cut_period,
                                  Duration increase_period);
Measurement measure_min_rate(Rig& sender, const Cuts& cuts, Duration cut_period);
Measurement measure_rate_scope(Rig& sender, const Cuts& cuts);

/// Watches a flow for ever longer after `from`, until `enough` holds of its steps or `longest` has
/// passed. Returns the steps.
std::vector<Step> watch_steps(Outflow& flow, Time from, Duration longest,
                              const std::function<bool(const std::vector<Step>&)>& enough);

/// The time between two steps, over `periods`.
Sample spacing(const Step& first, const Step& second, std::int64_t periods, Rig& sender);

/// For what a trial takes long to show, and seldom shows differently. Three readings will do if
/// they lie well within the tolerance of each other; otherwise it goes on until they are tight.
Measurement read_sparingly(const Value& kind, const std::function<Reading()>& trial,
                           Tolerance tolerance);

}  // namespace rocelab::dcqcn
