#pragma once

#include <chrono>
#include <mutex>
#include <string>

namespace rocelab::cli {

bool shows_progress();

/// With its verdict in colour, if standard output is a terminal that wants that.
std::string coloured(std::string text);

/// One line on a terminal's standard error, with the time that is left. It goes with the object.
/// Any thread may call it.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// The time is reckoned from the first call, as if all the steps since were alike.
  void show(std::size_t done, std::size_t all, const std::string& step);

 private:
  std::mutex mutex_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point since_;
  std::size_t first_done_ = 0;
};

/// What `work(headway)` returns. Its tasks are counted on a line that is gone by then.
template <typename Work>
auto with_progress(const std::string& tasks, Work work) {
  Progress progress;
  return work([&](std::size_t done, std::size_t all) { progress.show(done, all, tasks); });
}

}  // namespace rocelab::cli
