#include "common/command/terminal.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/result/text_renderer.hpp"

namespace rocelab::cli {
namespace {

std::string_view environment_variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

bool is_ansi_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && environment_variable("TERM") != "dumb";
}

std::string time_left(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
  return seconds < 5400 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

void reserve_closed_streams() {
  // open() takes the lowest descriptor that is free.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(descriptor, F_GETFD) < 0)
      ::open("/dev/null", descriptor == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
}

bool print_document(const std::string& document) {
  static std::atomic_flag printed;
  if (printed.test_and_set()) return true;
  return std::fputs(document.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
}

bool shows_progress() { return is_ansi_terminal(STDERR_FILENO); }

bool shows_colour() {
  return is_ansi_terminal(STDOUT_FILENO) && environment_variable("NO_COLOR").empty();
}

Progress::~Progress() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
}

void Progress::show(std::size_t done, std::size_t total, const std::string& step) {
  if (!shows_progress()) return;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!std::exchange(is_shown_, true)) std::tie(start_, first_done_) = std::pair{now, done};
  std::string line = fmt::format("{} of {}", done, std::max(total, done));
  if (done > first_done_ && done < total) {
    const double step_seconds = std::chrono::duration<double>(now - start_).count() /
                                static_cast<double>(done - first_done_);
    line +=
        fmt::format(", about {} left", time_left(step_seconds * static_cast<double>(total - done)));
  }
  winsize window{};
  const std::size_t width =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1 ? window.ws_col : 80;
  fmt::print(stderr, "\r\033[K{}\r", (line + ": " + printable(step)).substr(0, width - 1));
}

}  // namespace rocelab::cli
