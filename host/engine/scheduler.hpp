#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include <boost/core/noncopyable.hpp>

#include "common/units.hpp"

namespace rocelab {

/// A clock and a queue of timed actions. Actions for the same time run in the order given.
class Scheduler : private boost::noncopyable {
 public:
  using Action = std::function<void()>;
  /// Identifies a scheduled action: its time, and a serial number that breaks ties.
  using Ticket = std::pair<Time, std::uint64_t>;

  virtual ~Scheduler() = default;

  virtual Time now() const = 0;

  /// Schedules `action`, for now if `time` has passed. Whatever it refers to must live until it
  /// runs or is cancelled; a Timer ensures that.
  Ticket at(Time time, Action action);
  void cancel(const Ticket& ticket) { actions_.erase(ticket); }

 protected:
  /// When the first action is due, or `end_of_time` if there is none.
  Time next_action() const {
    return actions_.empty() ? end_of_time : actions_.begin()->first.first;
  }
  void run_next_action();

 private:
  std::map<Ticket, Action> actions_;
  std::uint64_t next_serial_ = 0;
};

/// One action that can be scheduled and rescheduled. Destroying the Timer cancels it.
class Timer : private boost::noncopyable {
 public:
  Timer(Scheduler& scheduler, Scheduler::Action action)
      : scheduler_(scheduler), action_(std::move(action)) {}
  ~Timer() { clear(); }

  void set(Time time);
  void clear();
  bool is_set() const { return ticket_.has_value(); }

 private:
  Scheduler& scheduler_;
  Scheduler::Action action_;
  std::optional<Scheduler::Ticket> ticket_;
};

}  // namespace rocelab
