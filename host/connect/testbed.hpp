#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "connect/host.hpp"
#include "port/loop.hpp"
#include "port/port.hpp"

namespace rocelab {

/// How much later than their records frames really left, and how much earlier they really came.
/// Both are zero unless a simulated engine is cabled to a Linux interface.
struct Lag {
  Duration sending{};
  Duration receiving{};
};

/// The tester, cabled up for one experiment.
class Rig {
 public:
  virtual ~Rig() = default;

  virtual Loop& loop() = 0;
  /// Port 1 exists where a switch alone is cabled.
  virtual Port& port(std::size_t index) = 0;
  virtual IpAddress address(std::size_t port, IpVersion version) const = 0;
  /// The sender or receiver at the far end.
  virtual Host& host() = 0;
  /// Of one cable, one way.
  virtual Duration cable_delay() const = 0;

  /// Whether the device is a real one, which starts its work in its own time.
  virtual bool live() const = 0;
  /// The largest lag since `forget_lag`.
  virtual Lag lag() const = 0;
  virtual void forget_lag() = 0;

  /// Why what was recorded so far cannot be trusted, if it cannot.
  virtual std::optional<std::string> invalidity() = 0;

  /// Wider where frames pass through an operating system.
  virtual Tolerance tolerance() const = 0;

  /// Runs until `done` holds. Gives up once the device has had `span` to act, besides the time
  /// that cables, the engine and an operating system may take.
  bool await(const std::function<bool()>& done, Duration span);
};

/// Why a Port's records cannot be trusted, if they cannot.
std::optional<std::string> invalidity_of(Port& port);

struct Cabling {
  /// The device at the far end, or the switch alone between two tester ports.
  Role device = Role::receiver;
  /// With the bench's switch, if it has one, on the way to that device.
  bool through_switch = false;
};

/// All that measuring code is given. It cannot reach a simulated device's traits.
class Testbed {
 public:
  virtual ~Testbed() = default;

  virtual bool has(Role role) const = 0;
  /// One Rig may exist at a time. Its simulated devices are fresh. Throws Unreachable if this
  /// tester cannot be cabled so.
  virtual std::unique_ptr<Rig> cable(const Cabling& cabling) = 0;
};

}  // namespace rocelab
