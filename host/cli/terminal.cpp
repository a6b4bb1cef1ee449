#include "cli/terminal.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/table.hpp"

namespace rocelab::cli {
namespace {

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

bool takes_escapes(int descriptor) {
  return ::isatty(descriptor) != 0 && variable("TERM") != "dumb";
}

std::string time_left(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
  return seconds < 5400 ? fmt::format("{:.0f} min", seconds / 60)
                        : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

bool shows_progress() { return takes_escapes(STDERR_FILENO); }

std::string coloured(std::string text) {
  if (!takes_escapes(STDOUT_FILENO) || !variable("NO_COLOR").empty()) return text;
  constexpr int red = 31;
  constexpr int green = 32;
  constexpr int yellow = 33;
  constexpr auto words =
      std::to_array<std::pair<std::string_view, int>>({{"Verdict: fault", red},
                                                       {"Verdict: interaction", red},
                                                       {"Run: incomplete", red},
                                                       {"Run: failed", red},
                                                       {"FAULT", red},
                                                       {"FAILED", red},
                                                       {"Verdict: healthy", green},
                                                       {"Run: complete", green},
                                                       {"Verdict: inconclusive", yellow},
                                                       {"Run: invalid", yellow},
                                                       {"Run: not-met", yellow}});
  for (const auto& [word, colour] : words) {
    const std::string painted = fmt::format("\033[1;{}m{}\033[0m", colour, word);
    for (std::size_t at = text.find(word); at != std::string::npos;
         at = text.find(word, at + painted.size()))
      text.replace(at, word.size(), painted);
  }
  return text;
}

Progress::~Progress() {
  if (is_shown_) std::fputs("\r\033[K", stderr);
}

void Progress::show(std::size_t done, std::size_t all, const std::string& step) {
  if (!shows_progress()) return;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (!std::exchange(is_shown_, true)) std::tie(since_, first_done_) = std::pair{now, done};
  std::string line = fmt::format("{} of {}", done, std::max(all, done));
  if (done > first_done_ && done < all) {
    const double each = std::chrono::duration<double>(now - since_).count() /
                        static_cast<double>(done - first_done_);
    line += fmt::format(", about {} left", time_left(each * static_cast<double>(all - done)));
  }
  winsize size{};
  const std::size_t width =
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 ? size.ws_col : 80;
  fmt::print(stderr, "\r\033[K{}\r", (line + ": " + printable(step)).substr(0, width - 1));
}

}  // namespace rocelab::cli
