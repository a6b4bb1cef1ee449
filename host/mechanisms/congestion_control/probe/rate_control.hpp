#pragma once

#include "probing/experiment.hpp"
#include "probing/samples.hpp"
#include "probing/sender_stream.hpp"

// The parts of the experiment on a sender's DCQCN rate control. `measure_cuts` runs first, and the
// other parts use its results.
namespace rocelab::dcqcn {

/// How CNPs cut the sender's rate.
struct Cuts {
  /// The traits `cnp_reaction`, `first_cut` and `cut_period`.
  Measurement reaction;
  Measurement first_cut;
  Measurement period;
  /// The rate in bit/s before any CNP.
  double full_rate = 0;
  /// The rate in bit/s after the first cut.
  double cut_rate = 0;
  /// The minimum and maximum time, over all trials, from a CNP's first bit to the lower rate. These
  /// are measured at the tester, and so include the cable delays.
  Duration min_reaction{};
  Duration max_reaction{};
};

/// Measures the reaction time, the first cut and the cut period. Returns nothing if CNPs do not
/// slow the sender.
std::optional<Cuts> measure_cuts(Rig& sender);
/// Sends one CNP, and times the rate increases that follow the cut.
Measurement measure_increase_period(Rig& sender, const Cuts& cuts);
/// Lowers the sender's target rate with several cuts, and measures the target's first growth after
/// fast recovery.
Measurement measure_additive_step(Rig& sender, const Cuts& cuts, Duration cut_period,
                                  Duration increase_period);
/// Sends a CNP every microsecond until the rate stops falling.
Measurement measure_min_rate(Rig& sender, const Cuts& cuts, Duration cut_period);
/// Sends a CNP to one of three QPs, and finds which of the others slow down too.
Measurement measure_rate_scope(Rig& sender, const Cuts& cuts);

/// Watches the stream until `enough` returns true for the rate changes (steps) seen so far, or
/// until `timeout` after `from`. Returns all the steps since the stream began.
std::vector<RateStep> watch_steps(SenderStream& stream, Time from, Duration timeout,
                                  const std::function<bool(const std::vector<RateStep>&)>& enough);

/// Returns the time between two steps, divided by the number of `periods` between them.
Sample spacing(const RateStep& first, const RateStep& second, std::int64_t periods, Rig& sender);

/// Like `read_until_tight`, for trials that are slow and usually agree. It stops after three
/// readings if they span no more than half the tolerance.
Measurement read_three_or_until_tight(const Value& prototype, const std::function<Reading()>& trial,
                                      Tolerance tolerance);

}  // namespace rocelab::dcqcn
