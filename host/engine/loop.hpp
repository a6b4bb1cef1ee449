#pragma once

#include <functional>

#include "engine/listeners.hpp"
#include "engine/scheduler.hpp"

namespace rocelab {

/// Where a Loop's time comes from: a simulation, or a real clock.
class TimeSource {
 public:
  virtual ~TimeSource() = default;

  virtual Time now() const = 0;

  /// Advances time, no further than `limit`. Returns early whenever an event may have occurred.
  virtual void advance(Time limit) = 0;
};

/// The host's event loop. It is not re-entrant: actions and record listeners must not run it.
class Loop final : public Scheduler {
 public:
  explicit Loop(TimeSource& source) : source_(source) {}

  Time now() const override { return source_.now(); }

  /// `poll` is called on every iteration. It may take time, as a read of a card's register does.
  [[nodiscard]] Subscription add_poller(std::function<void()> poll) {
    return pollers_.add(std::move(poll));
  }

  /// Runs until `done` holds, and returns true; or until `deadline`, and returns false.
  bool run_until(const std::function<bool()>& done, Time deadline);
  void run_until(Time deadline);
  void run_for(Duration duration) { run_until(now() + duration); }

 private:
  TimeSource& source_;
  Listeners<> pollers_;
};

}  // namespace rocelab
