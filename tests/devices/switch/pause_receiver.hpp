#pragma once

#include <array>
#include <deque>

#include "settings.hpp"

namespace independent_switch {

/// Obeys the pauses that one port receives, and runs the PFC watchdog of its queues.
class PauseReceiver {
 public:
  /// A polled watchdog looks at the queues at `poll_phase`, and then once in each period.
  PauseReceiver(const Settings& settings, Cycle poll_phase);

  /// Pauses a priority, after the reaction time. A length of 0 resumes it, and one of `never` lasts
  /// until it is resumed.
  void request(unsigned priority, Cycle length, Cycle now);

  void advance(Cycle now);
  Cycle next_event() const { return next_event_; }

  /// The priorities that may not start a frame.
  PriorityMask blocked() const { return paused_ & ~stormed_; }
  /// The priorities whose frames the watchdog drops.
  PriorityMask dropping() const { return watchdog_.drops ? stormed_ : 0; }

 private:
  struct Request {
    Cycle due;
    unsigned priority;
    Cycle until;
  };

  struct Timers {
    Cycle pause_ends = 0;
    /// When the watchdog trips, if the pause lasts that long.
    Cycle storm_starts = never;
    /// When the queue is restored, if no other pause comes first.
    Cycle storm_ends = never;
  };

  Cycle detection_time(Cycle pause_start) const;
  void apply(const Request& request);
  /// Runs one priority's timers, and returns when they next need that.
  Cycle run_timers(unsigned priority, Cycle now);

  Settings::Watchdog watchdog_;
  PriorityMask obeyed_;
  Cycle reaction_;
  Cycle poll_phase_;
  std::deque<Request> requests_;
  std::array<Timers, priority_count> timers_{};
  PriorityMask paused_ = 0;
  PriorityMask stormed_ = 0;
  Cycle next_event_ = never;
};

}  // namespace independent_switch
