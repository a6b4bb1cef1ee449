#pragma once

#include <chrono>
#include <mutex>
#include <string>

namespace rocelab::cli {

/// Opens /dev/null in place of each closed standard stream. Otherwise the next file that is opened
/// would get that descriptor, and printed text would land in it. Writing to a standard output that
/// was closed still fails.
void reserve_closed_streams();

/// Prints a result or an error on standard output, unless one has been printed already: a program
/// that reads JSON must find one document. Returns false, with errno set, if the write fails.
bool print_document(const std::string& document);

/// Whether standard error is a terminal that can redraw a line.
bool shows_progress();
/// Whether standard output is a terminal, and NO_COLOR is not set.
bool shows_colour();

/// A progress line on a terminal's standard error, with an estimate of the time left. The
/// destructor erases it. Any thread may call it.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// The estimate assumes that the remaining steps take the mean time of those since the first
  /// call.
  void show(std::size_t done, std::size_t total, const std::string& step);

 private:
  std::mutex mutex_;
  bool is_shown_ = false;
  /// The time of the first call to `show`.
  std::chrono::steady_clock::time_point start_;
  /// The `done` argument of that first call.
  std::size_t first_done_ = 0;
};

/// Returns `work(report)`. The work calls `report(done, total)` to update a progress line, which is
/// labelled with `tasks`.
template <typename Work>
auto with_progress(const std::string& tasks, Work work) {
  Progress progress;
  return work([&](std::size_t done, std::size_t total) { progress.show(done, total, tasks); });
}

}  // namespace rocelab::cli
