#pragma once

#include <functional>

#include "port/listeners.hpp"
#include "port/scheduler.hpp"

namespace rocelab {

/// Where a Loop's time comes from: a simulation, or a real clock.
class TimeSource {
 public:
  virtual ~TimeSource() = default;

  virtual Time now() const = 0;

  /// Lets time pass, to `limit` at most. Returns early whenever something may have happened.
  virtual void advance(Time limit) = 0;
};

/// The host's one event loop. Actions and record listeners must not run it again.
class Loop final : public Scheduler {
 public:
  explicit Loop(TimeSource& time) : time_(time) {}

  Time now() const override { return time_.now(); }

  /// `poll` is called on every turn. It may take time, as a read of a card's register does.
  [[nodiscard]] Subscription add_poller(std::function<void()> poll) {
    return pollers_.add(std::move(poll));
  }

  /// Runs until `done` holds, and returns true; or until `deadline`, and returns false.
  bool run_until(const std::function<bool()>& done, Time deadline);
  void run_until(Time deadline);
  void run_for(Duration duration) { run_until(now() + duration); }

 private:
  TimeSource& time_;
  Listeners<> pollers_;
};

}  // namespace rocelab
