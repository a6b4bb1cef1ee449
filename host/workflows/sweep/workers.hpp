#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "workflows/sweep/point.hpp"

namespace rocelab {

/// A thread pool that runs points. Destroying it while a point is running raises the
/// program-wide interrupt, which is the only way to stop that point.
class Workers {
 public:
  struct Done {
    std::size_t point = 0;
    Row row;
  };

  explicit Workers(const Grid& grid) : grid_(grid) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  /// Starts the point at once, on a new thread if none is idle.
  void start(std::size_t point);
  /// Waits at most `timeout` for a point to finish. If a point threw, rethrows that after all
  /// successful results have been taken.
  std::optional<Done> take(std::chrono::milliseconds timeout);

 private:
  void work();

  const Grid& grid_;
  /// The number of points that were started and not yet taken.
  std::size_t in_flight_ = 0;
  std::vector<std::thread> threads_;

  /// Guards the members below.
  std::mutex mutex_;
  std::condition_variable point_queued_;
  std::condition_variable point_ended_;
  std::deque<std::size_t> queued_points_;
  std::deque<Done> done_;
  /// The first exception that a point threw.
  std::exception_ptr error_;
  bool closing_ = false;
};

}  // namespace rocelab
