#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sim/cable.hpp"
#include "testbed/real/io.hpp"
#include "testbed/testbed.hpp"

namespace rocelab::sim {

/// Bridges simulated cables to Linux interfaces, and stops simulated time from running ahead of the
/// wall clock.
///
/// A received frame enters the cable at its kernel timestamp, however far behind the simulation is.
/// A transmitted frame leaves only when the simulation reaches it, and so may be late. `lag`
/// reports the largest error in each direction.
class LinuxWire {
 public:
  explicit LinuxWire(World& world);
  LinuxWire(const LinuxWire&) = delete;
  LinuxWire& operator=(const LinuxWire&) = delete;
  ~LinuxWire();

  /// Bridges `end` to the interface. Throws RunError if the interface cannot be opened.
  void join(Cable::End& end, const std::string& interface);

  /// Returns the I/O context that runs whenever the simulation waits for the wall clock.
  Io& io();

  Lag lag() const;
  /// Resets the largest errors to zero.
  void forget_lag();

  /// Returns how many frames the kernel has dropped, in both directions.
  std::uint64_t dropped();
  /// Returns an error message if the kernel has dropped any frame.
  std::optional<std::string> invalidity();

 private:
  class Socket;
  class WallClock;
  std::unique_ptr<WallClock> clock_;
};

}  // namespace rocelab::sim
