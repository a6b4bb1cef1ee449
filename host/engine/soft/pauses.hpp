#pragma once

#include "engine/soft/departure.hpp"
#include "engine/soft/workspace.hpp"

namespace rocelab {

/// Tracks received PFC pause frames, and when each priority's pause ends.
class Pauses {
 public:
  Pauses(Rate rate, std::pmr::memory_resource* memory) : rate_(rate), pending_(memory) {}

  /// Queues a pause that takes effect at `at`. Calls must be in time order.
  void add(Time at, const Pause& pause) { pending_.push_back({at, pause}); }
  /// How many pause frames have yet to take effect, and when the first of them does.
  std::size_t waiting() const { return pending_.size(); }
  Time next_change() const { return head_time(pending_); }
  /// Applies the pauses that have taken effect by `now`.
  void advance(Time now);

  /// When the latest pause of this priority ends, or ended.
  Time end_of(Priority priority) const { return ends_[priority]; }

  /// When a queue's first item may be sent, given its priority's pause.
  template <typename Queue>
  Time head_time_of(const Queue& queue) const {
    return queue.empty() ? end_of_time : std::max(queue.front().at, end_of(queue.front().priority));
  }

 private:
  struct PendingPause {
    Time at;
    Pause pause;
  };

  Rate rate_;
  Fifo<PendingPause> pending_;
  std::array<Time, priority_count> ends_{};
};

}  // namespace rocelab
