#pragma once

#include "mechanisms/congestion_control/probe/rate_control.hpp"

// Records how a sender's rate climbs back after a cut, and finds the evenly spaced increases in it.
namespace rocelab::dcqcn {

/// Enough time for three increases at 1.1 times the largest increase_period.
inline constexpr Duration climb_timeout = 17ms;

/// A cut or an increase.
struct Event {
  Time earliest;
  Time likely;
  Time latest;
  /// The rate in bit/s that follows.
  double rate = 0;
  Evidence evidence;

  Duration width() const { return latest - earliest; }
};

/// Events that lie on a grid of one period.
struct Series {
  Sample period;
  Duration likely{};
  std::vector<Event> events;
};

/// Narrows the period with two events that are `periods` apart, unless they contradict it.
bool narrow(Series& series, const Event& first, const Event& last, std::int64_t periods);

/// One trial's cut, and the increases that follow.
struct Climb {
  /// The cut, and then the increases.
  std::vector<Event> events;
  /// When the first steady rate after the cut began. Increases before then cannot be seen.
  Time seen_from;
  std::optional<Series> series;
  Curve curve;

  /// Picks the longest series that leaves no period empty after the cut, and of those the fastest.
  void find_series(bool includes_cut);

  /// Whether only a timer explains the increases: the series includes all of its time's increases,
  /// and the rate changed so much that equal amounts of bytes would have taken unequal times.
  bool proves_timer() const;

  /// Whether one of the first increases is clearly smaller than the one before it, although it
  /// stops short of the full rate.
  bool is_halving(double full_rate) const;
};

/// Sends CNPs for `train`, and watches the climb until it gives the period precisely, or has
/// nothing more to show.
Climb watch_climb(Sender& sender, Duration train, const Trial::Options& options);

}  // namespace rocelab::dcqcn
