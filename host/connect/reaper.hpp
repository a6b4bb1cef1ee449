#pragma once

#include <sys/types.h>

#include "base/text.hpp"

namespace rocelab {

/// A command that waits in a process of its own, and runs when it is fired or when rocelab dies,
/// even by SIGKILL. It is given 20 seconds, and its output is discarded.
class Reaper {
 public:
  /// Throws RunError if the process cannot be started.
  explicit Reaper(const Words& command);
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  /// Cancels a command that has not been fired. One that has goes on by itself.
  ~Reaper();

  void fire();
  /// Whether the command has been fired, and has ended.
  bool finished();

 private:
  pid_t process_ = 0;
  /// The process reads the other end. A line cancels the command, and the end of file runs it.
  int trigger_ = -1;
};

}  // namespace rocelab
