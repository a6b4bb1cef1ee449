#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connect/io.hpp"
#include "connect/testbed.hpp"
#include "sim/cable.hpp"

namespace rocelab::sim {

/// Joins a cable's end to a Linux interface, and keeps its world behind the wall clock.
///
/// An arrival enters the cable at the kernel's stamp, however far behind the simulation is. A
/// departure leaves when the simulation gets to it, and how late that is, is the lag.
class LinuxWire {
 public:
  /// Throws RunError if the interface cannot be opened.
  LinuxWire(Cable::End& end, const std::string& interface);
  LinuxWire(const LinuxWire&) = delete;
  LinuxWire& operator=(const LinuxWire&) = delete;
  ~LinuxWire();

  /// Runs whenever the world waits for the wall clock.
  Io& io();

  Lag lag() const;
  void forget_lag();

  /// Set once the kernel has dropped a frame, in either direction.
  std::optional<std::string> invalidity();

 private:
  class Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace rocelab::sim
