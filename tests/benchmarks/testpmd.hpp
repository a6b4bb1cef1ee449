#pragma once

#include <cstdio>
#include <memory>

#include "support/shell.hpp"

namespace rocelab::test {

/// DPDK's own test program, on one core and one virtual device, in bursts as long as rocelab's.
class Testpmd {
 public:
  /// `mode` is "txonly" or "rxonly". It waits until it is started.
  Testpmd(const std::string& device, const std::string& mode, std::size_t length, unsigned core);

  void start() { say("start"); }
  void stop() { say("stop"); }
  /// Over the next `span`, in the direction of its mode.
  double packets_per_second(std::chrono::milliseconds span);

 private:
  /// Returns all that it has printed, once it has prompted for the next command.
  std::string await_prompt();
  std::string say(const std::string& command);

  Scratch scratch_;
  std::string counter_;
  std::size_t prompts_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> commands_{nullptr, ::pclose};
};

}  // namespace rocelab::test
