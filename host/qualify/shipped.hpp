#pragma once

#include "qualify/trial.hpp"

namespace rocelab {

/// What the shipped scenarios are fitted to.
struct Conditions {
  Network network;
  /// The tester reaches a real device through an operating system, and not by a card.
  bool through_os = false;
  Duration cable_delay{};
  /// Instead of the default.
  std::optional<Duration> soak;
  /// The traits that the device is held to, as far as they foretell its goodput.
  Profile expected;
};

/// Throughput, QP scale and soak, and for a receiver the bad requests. Each is for a testbed that
/// has this device alone.
std::vector<Trial> shipped_trials(const DeviceId& device, const Conditions& conditions);

}  // namespace rocelab
