#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace rocelab {

/// Turns SIGINT, SIGTERM and SIGHUP into a RunError from the next `throw_if_interrupted`, so that
/// destructors stop traffic, end launched commands and remove partial files.
///
/// A library call or a blocked read may never reach such a check. So 0.3 s after the signal,
/// another thread removes the partial files, calls `last_words`, and exits with the status that it
/// returns.
void catch_interrupts(std::function<int()> last_words);

/// Cancels that forced exit for good. It is for work that has traffic to stop or a partial result
/// to report, and that checks for interrupts often.
void require_orderly_stop();

/// Acts as such a signal does, on every thread, but forces no exit.
void interrupt();

bool is_interrupted();
void throw_if_interrupted();
/// When the first signal came, if one has.
std::optional<std::chrono::steady_clock::time_point> interrupted_at();

/// While one lives, `throw_if_interrupted` throws nothing on its thread. It is for the brief
/// clean-up that must follow an interrupt.
class Uninterruptible {
 public:
  Uninterruptible();
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
  ~Uninterruptible();
};

}  // namespace rocelab
