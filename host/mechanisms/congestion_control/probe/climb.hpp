#pragma once

#include "mechanisms/congestion_control/probe/rate_control.hpp"

// Records how a sender's rate climbs back after a cut, and finds the evenly spaced increases in it.
namespace rocelab::dcqcn {

/// How long to watch a climb. It covers three periods, even if each is 10% longer than the largest
/// increase_period.
inline constexpr Duration climb_timeout = 17ms;

/// A cut or an increase, with the bounds on its time and the best estimate between them.
struct Event {
  Time earliest;
  Time likely;
  Time latest;
  /// The rate in bit/s that follows.
  double rate = 0;
  Evidence evidence;

  Duration width() const { return latest - earliest; }
};

/// Events that are evenly spaced in time, as those of a timer are.
struct Series {
  /// The lower and upper bounds on the spacing.
  Sample period;
  /// The best estimate of the spacing.
  Duration likely{};
  std::vector<Event> events;
};

/// Tightens the bounds on the period of `series`, given two events that are `periods` periods
/// apart. Returns false, and changes nothing, if the events contradict the present bounds.
bool narrow_period(Series& series, const Event& first, const Event& last, std::int64_t periods);

/// One trial's cut, and the increases that follow.
struct Climb {
  /// The cut, and then the increases.
  std::vector<Event> events;
  /// When the first steady rate after the cut began. Increases before then cannot be seen.
  Time seen_from;
  std::optional<Series> series;
  Curve curve;

  /// Looks for the timer's increases among `events`, and stores them in `series`. A candidate must
  /// start within one period of `seen_from`, since a timer would otherwise have caused an earlier
  /// visible increase. The candidate with the most events wins, and the shorter period breaks a
  /// tie. With `includes_cut`, the cut may be the first event of the series.
  void find_series(bool includes_cut);

  /// Whether the series must come from a timer, and not from DCQCN's byte counter. Every increase
  /// up to the end of the series must belong to it. The rate must also have grown so much that a
  /// byte counter's increases would have come at visibly shorter intervals.
  bool proves_timer() const;

  /// Whether the increases shrink, as in DCQCN's fast recovery. One of the first few must be
  /// clearly smaller than the one before it, and not merely because it reached the full rate.
  bool shows_fast_recovery(double full_rate) const;
};

/// Sends CNPs for `cnp_duration`, or a single CNP if that is zero. Then watches the climb until it
/// gives the period precisely, or has nothing more to show.
Climb watch_climb(Sender& sender, Duration cnp_duration, const Trial::Options& options);

}  // namespace rocelab::dcqcn
