#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connect/io.hpp"
#include "connect/testbed.hpp"
#include "sim/cable.hpp"

namespace rocelab::sim {

/// Joins cables' ends to Linux interfaces, and keeps their world behind the wall clock.
///
/// An arrival enters the cable at the kernel's stamp, however far behind the simulation is. A
/// departure leaves when the simulation gets to it, and how late that is, is the lag.
class LinuxWire {
 public:
  explicit LinuxWire(World& world);
  LinuxWire(const LinuxWire&) = delete;
  LinuxWire& operator=(const LinuxWire&) = delete;
  ~LinuxWire();

  /// Throws RunError if the interface cannot be opened.
  void join(Cable::End& end, const std::string& interface);

  /// Runs whenever the world waits for the wall clock.
  Io& io();

  Lag lag() const;
  void forget_lag();

  /// By the kernel, in either direction.
  std::uint64_t dropped();
  /// Set once it has dropped any.
  std::optional<std::string> invalidity();

 private:
  class Socket;
  class Wall;
  std::unique_ptr<Wall> wall_;
};

}  // namespace rocelab::sim
