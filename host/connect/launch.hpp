#pragma once

#include "connect/channel.hpp"
#include "connect/process.hpp"
#include "connect/real_host.hpp"
#include "connect/reaper.hpp"

namespace rocelab {

/// A tool on a real host: launched, or announced to be run by hand. Whatever waits for it throws a
/// RunError that says what it did not do, and quotes its command and its last output.
class Launch {
 public:
  Launch(const Attachment& attachment, const HostSettings& settings, std::string tool,
         const Words& command, bool uses_cm);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() { end(); }

  /// Runs the Loop until `done` holds, calling `nudge` now and then.
  void await(const std::string& step, const std::function<bool()>& done,
             const std::function<void()>& nudge = {});
  void await_bytes(const std::string& step, const Channel& channel, std::size_t size);
  void await_exit();

  /// Sees to it that the tool does not outlive its experiment. Ending the launcher is not enough:
  /// without a terminal, ssh passes no signal on. So this calls `ask` now and then, until
  /// `has_exited` holds or the launcher returns, and then falls back on pkill, through the
  /// launcher.
  void end(const std::function<void()>& ask = {},
           const std::function<bool()>& has_exited = {}) noexcept;

  bool ended() const { return process_ && process_->status(); }
  std::optional<std::string> failure() const;
  std::string output() const { return process_ ? process_->last_output() : ""; }

 private:
  int status() const { return process_ ? process_->status().value_or(0) : 0; }
  /// Whether the launcher has returned the tool's own status. From 128 on, a status tells of a
  /// signal, or of ssh's lost connection.
  bool has_returned() const { return ended() && status() < 128; }
  void await_on_wall_clock(Duration patience, const std::function<bool()>& done,
                           const std::function<void()>& nudge);
  [[noreturn]] void fail(const std::string& step, bool closed);

  Loop& loop_;
  const HostSettings& settings_;
  std::string tool_;
  Words command_;
  Announce announce_;
  std::optional<Process> process_;
  std::optional<Reaper> reaper_;
  /// It waits for an RDMA CM connection, and so would not notice that the tester has gone.
  bool uses_cm_;
  bool is_over_ = false;
  /// It has yet to do anything.
  bool fresh_ = true;
};

}  // namespace rocelab
