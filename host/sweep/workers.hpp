#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "sweep/point.hpp"

namespace rocelab {

/// Threads that run points. Destroying it while one is running interrupts the whole program.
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

  /// Starts it at once, on a new thread if none is free.
  void start(std::size_t point);
  /// Waits at most `patience` for a point to end. Throws what a point threw, once all that ended
  /// well have been taken.
  std::optional<Done> take(std::chrono::milliseconds patience);

 private:
  void work();

  const Grid& grid_;
  /// Started and not yet taken.
  std::size_t busy_ = 0;
  std::vector<std::thread> threads_;

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable ended_;
  std::deque<std::size_t> waiting_;
  std::deque<Done> done_;
  std::exception_ptr error_;
  bool closing_ = false;
};

}  // namespace rocelab
