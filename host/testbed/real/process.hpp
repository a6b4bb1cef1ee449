#pragma once

#include <memory>
#include <optional>
#include <string>

#include <boost/core/noncopyable.hpp>

#include "common/text.hpp"
#include "testbed/real/io.hpp"

namespace rocelab {

/// A child process in its own process group, run without a shell. It has no input, and its output
/// is captured. The destructor kills the whole group.
class Process : private boost::noncopyable {
 public:
  /// Keeps the last `max_output_bytes` bytes of output. Throws RunError if it cannot be started.
  Process(Io& io, const Words& command, std::size_t max_output_bytes = 4096);
  ~Process();

  /// The exit status, or 128 plus the number of the signal that ended it. Empty while it runs.
  std::optional<int> status() const;

  /// Its raw standard output and standard error, interleaved. Treat them as untrusted.
  const std::string& output() const;
  /// The last lines of its output and errors, indented for a message.
  std::string last_output() const;

 private:
  class Child;
  std::shared_ptr<Child> child_;
};

}  // namespace rocelab
