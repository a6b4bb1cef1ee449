#pragma once

#include "port/soft/departure.hpp"
#include "port/soft/workspace.hpp"

namespace rocelab {

/// The pause frames that a Port obeys.
class Pauses {
 public:
  Pauses(Rate rate, std::pmr::memory_resource* memory) : rate_(rate), coming_(memory) {}

  /// In the order of the times at which they take effect.
  void add(Time at, const Pause& pause) { coming_.push_back({at, pause}); }
  std::size_t waiting() const { return coming_.size(); }
  Time next_change() const { return head_time(coming_); }
  void advance(Time now);

  /// When the newest pause that has begun ends, or ended.
  Time end_of(Priority priority) const { return ends_[priority]; }

  template <typename Queue>
  Time head_time_of(const Queue& queue) const {
    return queue.empty() ? end_of_time : std::max(queue.front().at, end_of(queue.front().priority));
  }

 private:
  struct Coming {
    Time at;
    Pause pause;
  };

  Rate rate_;
  Fifo<Coming> coming_;
  std::array<Time, priority_count> ends_{};
};

}  // namespace rocelab
