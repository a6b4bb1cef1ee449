// Checks on the cut period that rest only on how deep a train of CNPs can cut. A train that is
// shorter than the period causes at most two cuts: one at once, and one that was deferred.

#include <algorithm>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Returns the lowest share of the full rate that a train of CNPs leaves.
double share_after(Sender& sender, Duration train, std::size_t trial_index) {
  Trial trial(sender, {.phase = spread_fraction(trial_index)});
  const Time end = trial.send_cnps(trial.start(), train);
  return trial.lowest_rate(trial.start(), end + sender.max_delay + train, 16us) / sender.full_rate;
}

/// The share that the first cut of a trial leaves, at least.
double first_share(const Sender& sender) {
  return sender.keeps_state ? std::min(sender.share, 0.5) : sender.share;
}

}  // namespace

bool cuts_more_often_than(Sender& sender, Duration period) {
  // A second cut is as deep as the first, or leaves a half if alpha has risen to 1 meanwhile.
  const double after_two_cuts = first_share(sender) * std::min(sender.share, 0.5);
  // A free-running timer fits one more cut into the train at only some of its phases.
  constexpr std::size_t trials = 8;
  for (std::size_t index = 0; index < trials; ++index) {
    if (share_after(sender, period * 4 / 5, index) < 0.7 * after_two_cuts) return true;
  }
  return false;
}

std::optional<Measurement> bound_cut_period(Sender& sender) {
  using namespace trait;
  const double deepest_cut = magnitude(sender_first_cut.range.low).value_or(0);
  const Duration jitter = sender.max_delay - sender.min_delay;
  for (Duration train = 4us; Value(train) < sender_cut_period.range.high; train += train / 3) {
    if (share_after(sender, train, /*trial_index=*/0) > 0.7 * first_share(sender) * deepest_cut)
      continue;
    const Duration longest = train + jitter;
    Measurement bound = time_between({}, longest / 4, longest, {});
    bound.blurred = true;
    return bound;
  }
  return {};
}

}  // namespace rocelab::dcqcn
