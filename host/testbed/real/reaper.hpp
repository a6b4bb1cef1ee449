#pragma once

#include <boost/core/noncopyable.hpp>
#include <sys/types.h>

#include "common/text.hpp"

namespace rocelab {

/// Returns a command that ends only this run of a tool, which it finds by its name and port. It
/// runs pkill through the launcher. If that fails, as on a BusyBox host that has no pkill, it feeds
/// a script with the same effect to the host's sh.
///
/// ssh passes its words to a shell and other launchers do not, so no word of the remote command
/// contains shell syntax. After "--", a flag that a wrapper appends is an error, and kills nothing.
Words kill_command(const Words& launcher, const Words& tool);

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
