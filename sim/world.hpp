#pragma once

#include "engine/loop.hpp"
#include "engine/scheduler.hpp"

namespace rocelab::sim {

/// Clocked logic that the World runs edge by edge. It reports its next relevant edge, so that idle
/// cycles can be skipped.
class Clocked {
 public:
  virtual ~Clocked() = default;

  /// Returns a time no earlier than the present, or `end_of_time` if the logic is waiting for
  /// input.
  virtual Time next_edge() = 0;
  virtual void run_edge() = 0;
};

/// The source of real time and real frames, for a simulation that is cabled to real devices.
class RealTimeSource {
 public:
  virtual ~RealTimeSource() = default;

  /// Waits until the wall clock reaches `time`, or an event occurs. Returns the time up to which
  /// all received frames have been put on their cables.
  virtual Time wait_until(Time time) = 0;
};

/// The clock and event queue of the simulated cables and devices. The tester's host software runs
/// in a separate Loop on top of it, so the World keeps running while the host waits for a card.
class World final : public Scheduler, public TimeSource {
 public:
  Time now() const override { return now_; }

  /// Runs the next action or clock edge, or moves to `limit` if that comes first. An action runs
  /// before an edge at the same time.
  void advance(Time limit) override;

  /// A World has at most one Clocked and one RealTimeSource, and null removes either. With a
  /// RealTimeSource, simulated time never runs ahead of the wall clock.
  void set_clocked(Clocked* clocked) { clocked_ = clocked; }
  void set_real_time(RealTimeSource* source) { real_time_ = source; }

 private:
  Time now_;
  Clocked* clocked_ = nullptr;
  RealTimeSource* real_time_ = nullptr;
  /// Every real frame up to this time is on its cable, so the simulation may advance this far.
  Time received_until_;
};

}  // namespace rocelab::sim
