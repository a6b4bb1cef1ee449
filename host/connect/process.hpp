#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "connect/io.hpp"

namespace rocelab {

/// A command in a process group of its own, with no input and its output kept.
/// Destroying it ends the whole group. No shell sees the command.
class Process {
 public:
  /// Keeps the last `kept` bytes of output. Throws RunError if it cannot be started.
  Process(Io& io, const Words& command, std::size_t kept = 4096);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Empty while it runs; 128 and the signal's number if a signal ended it.
  std::optional<int> status() const;

  /// Its output and errors as they came, which may hold anything.
  const std::string& output() const;
  /// The last lines of its output and errors, indented for a message.
  std::string last_output() const;

 private:
  class Child;
  std::shared_ptr<Child> child_;
};

}  // namespace rocelab
