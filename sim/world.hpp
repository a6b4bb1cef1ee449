#pragma once

#include "port/loop.hpp"
#include "port/scheduler.hpp"

namespace rocelab::sim {

/// Logic that runs on clock edges, and can say which edge next matters.
class Clocked {
 public:
  virtual ~Clocked() = default;

  /// Not before the world's present. `end_of_time` if it waits only for input.
  virtual Time next_edge() = 0;
  virtual void run_edge() = 0;
};

/// The real world, for a simulation that is cabled to it.
class Outside {
 public:
  virtual ~Outside() = default;

  /// Waits for the wall clock to reach `time`, or for something to happen. Returns a time up to
  /// which all arrivals have been put on their cable.
  virtual Time wait_until(Time time) = 0;
};

/// Simulated time. Cables and devices live here; the tester's host lives in a Loop on top, so the
/// world goes on while the host waits for a card.
class World final : public Scheduler, public TimeSource {
 public:
  Time now() const override { return now_; }

  /// Runs one action or clock edge, an action first if both are due; or moves to `limit`.
  void advance(Time limit) override;

  /// There is room for one of each, and null removes it. With an outside, time never leads the wall
  /// clock.
  void set_clocked(Clocked* clocked) { clocked_ = clocked; }
  void set_outside(Outside* outside) { outside_ = outside; }

 private:
  Time now_;
  Clocked* clocked_ = nullptr;
  Outside* outside_ = nullptr;
  Time outside_known_until_;
};

}  // namespace rocelab::sim
