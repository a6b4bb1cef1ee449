#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "wire/units.hpp"

namespace rocelab {

/// A clock with actions waiting on it. Actions for the same time run in the order given.
class Scheduler {
 public:
  using Action = std::function<void()>;
  using Ticket = std::pair<Time, std::uint64_t>;

  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  virtual Time now() const = 0;

  /// A time that has passed means now. What `action` refers to must live until it has run or been
  /// cancelled; a Timer sees to that.
  Ticket at(Time time, Action action);
  void cancel(const Ticket& ticket) { actions_.erase(ticket); }

 protected:
  Time next_action() const {
    return actions_.empty() ? end_of_time : actions_.begin()->first.first;
  }
  void run_next_action();

 private:
  std::map<Ticket, Action> actions_;
  std::uint64_t issued_ = 0;
};

/// One action that can be set and moved, and that dies with its owner.
class Timer {
 public:
  Timer(Scheduler& scheduler, Scheduler::Action action)
      : scheduler_(scheduler), action_(std::move(action)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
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
