#pragma once

#include "connect/channel.hpp"
#include "connect/process.hpp"
#include "connect/real_host.hpp"

namespace rocelab {

/// A tool on a real host: launched, or announced to be run by hand. Whatever waits for it throws a
/// RunError that says what it did not do, and quotes its command and its last output.
class Launch {
 public:
  Launch(const Attachment& attachment, const HostSettings& settings, std::string tool,
         const Words& command);

  /// Runs the Loop until `done` holds, calling `nudge` now and then.
  void await(const std::string& step, const std::function<bool()>& done,
             const std::function<void()>& nudge = {});
  void await_bytes(const std::string& step, const Channel& channel, std::size_t size);
  void await_exit();

  bool ended() const { return process_ && process_->status(); }
  std::optional<std::string> failure() const;
  std::string output() const { return process_ ? process_->last_output() : ""; }

 private:
  int status() const { return process_ ? process_->status().value_or(0) : 0; }
  [[noreturn]] void fail(const std::string& step, bool closed);

  Loop& loop_;
  const HostSettings& settings_;
  std::string tool_;
  Words command_;
  std::optional<Process> process_;
  /// It has yet to do anything.
  bool fresh_ = true;
};

}  // namespace rocelab
