#pragma once

#include "testbed/real/channel.hpp"
#include "testbed/real/process.hpp"
#include "testbed/real/real_host.hpp"
#include "testbed/real/reaper.hpp"

namespace rocelab {

/// One run of a tool on a real host. rocelab either launches it, or prints the command for the user
/// to run. If a wait fails, it throws a RunError that names the step, and quotes the command and
/// its last output.
class Launch : private boost::noncopyable {
 public:
  Launch(const Attachment& attachment, const HostSettings& settings, std::string tool,
         const Words& command, bool uses_cm);
  ~Launch() { end(); }

  /// Runs the Loop until `done` holds, calling `retry` periodically. `step` completes the error
  /// message "perftest did not ...".
  void await(const std::string& step, const std::function<bool()>& done,
             const std::function<void()>& retry = {});
  /// Like `await`, until `size` bytes are available. It also fails if the channel closes first.
  void await_bytes(const std::string& step, const Channel& channel, std::size_t size);
  void await_exit();

  /// Makes sure that the tool does not outlive its experiment. Killing the launcher is not enough,
  /// because ssh without a terminal does not forward signals. So this calls `request_exit`
  /// periodically until `has_exited` holds or the launcher returns. Failing that, it runs pkill
  /// through the launcher.
  void end(const std::function<void()>& request_exit = {},
           const std::function<bool()>& has_exited = {}) noexcept;

  /// Whether the launched process has exited. It is always false if the user runs the tool by hand.
  bool ended() const { return process_ && process_->status(); }
  std::optional<std::string> failure() const;
  std::string output() const { return process_ ? process_->last_output() : ""; }

 private:
  /// The exit status, or 0 if the process is still running or was not launched.
  int status() const { return process_ ? process_->status().value_or(0) : 0; }
  /// Whether the launcher has returned the tool's own exit status. A status of 128 or more means a
  /// signal, or that ssh lost its connection.
  bool has_returned() const { return ended() && status() < 128; }
  void await_on_wall_clock(Duration timeout, const std::function<bool()>& done,
                           const std::function<void()>& retry);
  /// `closed` says that the tool closed its control connection.
  [[noreturn]] void fail(const std::string& step, bool closed);

  Loop& loop_;
  const HostSettings& settings_;
  std::string tool_;
  Words command_;
  Announce announce_;
  std::optional<Process> process_;
  /// Runs pkill on the host. Empty unless there is a launcher: a command prefix, such as ssh.
  std::optional<Reaper> reaper_;
  /// The tool waits for an RDMA CM connection, and so would not notice that the tester has gone.
  bool uses_cm_;
  bool is_cleaned_up_ = false;
  /// The tool has not completed any step yet.
  bool no_progress_yet_ = true;
};

}  // namespace rocelab
