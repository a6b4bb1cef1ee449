#pragma once

#include <boost/core/noncopyable.hpp>
#include <sys/types.h>

#include "common/text.hpp"

namespace rocelab {

/// A clean-up command that waits in its own process. It runs on `fire`, or when rocelab dies, even
/// by SIGKILL. It is ended if it runs for more than 20 seconds, and its output is discarded.
class Reaper : private boost::noncopyable {
 public:
  /// Throws RunError if the process cannot be started.
  explicit Reaper(const Words& command);
  /// Cancels the command if it has not been fired. A fired command keeps running.
  ~Reaper();

  void fire();
  /// Whether the command has been fired, and has ended.
  bool finished();

 private:
  pid_t process_ = 0;
  /// Our end of the socket that the process reads. Writing a line cancels the command, and closing
  /// the socket runs it. It is -1 once the command has been fired.
  int trigger_ = -1;
};

}  // namespace rocelab
