#pragma once

#include "workflows/qualify/test_case.hpp"

namespace rocelab {

/// The properties of the bench that determine the size of the built-in scenarios.
struct BenchConditions {
  Network network;
  Duration cable_delay{};
  /// The length of the soak test, if it is not the default.
  std::optional<Duration> soak;
  /// The device's expected traits, from which its minimum goodput is predicted.
  Profile expected;
};

/// Returns the built-in tests of a device: throughput, QP scale and soak, and for a receiver the
/// bad requests. Each runs on a testbed that has only this device.
std::vector<TestCase> built_in_tests(const DeviceId& device, const BenchConditions& conditions);

}  // namespace rocelab
