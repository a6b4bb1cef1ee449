// Bounds the cut period from how far CNPs lower the rate, without timing any cut. CNPs that last
// for less than one period cause at most two cuts: one at once, and one that was deferred.

#include <algorithm>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Sends CNPs for `cnp_duration`, and returns the lowest rate that follows, as a share of the full
/// rate.
double share_after(Sender& sender, Duration cnp_duration, std::size_t trial_index) {
  Trial trial(sender, {.phase = spread_fraction(trial_index)});
  const Time end = trial.send_cnps(trial.start(), cnp_duration);
  return trial.lowest_rate(trial.start(), end + sender.max_delay + cnp_duration, 16us) /
         sender.full_rate;
}

/// The smallest share of the full rate that the first cut of a trial can leave.
double first_share(const Sender& sender) {
  return sender.keeps_state ? std::min(sender.share, 0.5) : sender.share;
}

}  // namespace

bool cuts_more_often_than(Sender& sender, Duration period) {
  // A second cut is as deep as the first, or leaves a half if alpha has risen to 1 meanwhile.
  const double after_two_cuts = first_share(sender) * std::min(sender.share, 0.5);
  // A free-running timer adds a cut during the CNPs at only some of its phases, so try several.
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
  for (Duration cnp_duration = 4us; Value(cnp_duration) < sender_cut_period.range.high;
       cnp_duration += cnp_duration / 3) {
    if (share_after(sender, cnp_duration, /*trial_index=*/0) >
        0.7 * first_share(sender) * deepest_cut)
      continue;
    const Duration longest = cnp_duration + jitter;
    Measurement bound = time_between({}, longest / 4, longest, {});
    bound.blurred = true;
    return bound;
  }
  return {};
}

}  // namespace rocelab::dcqcn
