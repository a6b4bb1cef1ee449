#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include <boost/core/noncopyable.hpp>

namespace rocelab {

/// Turns SIGINT, SIGTERM and SIGHUP into a RunError from the next `throw_if_interrupted`, so that
/// destructors stop traffic, end launched commands and remove partial files.
///
/// A library call or a blocked read may never reach such a check. So 0.3 s after the signal,
/// another thread removes the partial files, calls `before_exit`, and exits with the status that it
/// returns.
void catch_interrupts(std::function<int()> before_exit);

/// Permanently disables that forced exit 0.3 s after a signal. Use this for work that must stop
/// traffic or report a partial result, and that calls `throw_if_interrupted` often.
void require_orderly_stop();

/// Interrupts every thread as a signal would, but without the forced exit.
void interrupt();

bool is_interrupted();
void throw_if_interrupted();
/// When the first interrupt arrived, if there has been one.
std::optional<std::chrono::steady_clock::time_point> interrupted_at();

/// Disables `throw_if_interrupted` on this thread for the object's lifetime, so that a brief
/// clean-up can run after an interrupt.
class Uninterruptible : private boost::noncopyable {
 public:
  Uninterruptible();
  ~Uninterruptible();
};

}  // namespace rocelab
