#pragma once

#include <string>
#include <string_view>

namespace rocelab {

/// The control connection to a tool such as perftest. Received bytes are buffered while the Loop
/// runs.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual bool closed() const = 0;
  virtual std::size_t available() const = 0;
  /// Takes this many of the bytes available.
  virtual std::string take(std::size_t size) = 0;
  /// Sends the message in one write, as perftest requires. A failure shows as `closed`.
  virtual void send(std::string_view message) = 0;
};

}  // namespace rocelab
