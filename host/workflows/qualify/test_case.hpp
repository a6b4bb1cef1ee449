#pragma once

#include "workflows/diagnosis/assessment.hpp"
#include "workflows/qualify/bad_request.hpp"
#include "workflows/scenario/scenario.hpp"

namespace rocelab {

/// One test of a qualification, ready to run: a scenario, or a bad request to a receiver.
struct TestCase {
  /// Stands in for a test that this bench cannot run.
  struct Skipped {
    std::string reason;
  };

  std::string name;
  /// The device that a built-in test tests alone. Empty for a user's scenario, which runs on the
  /// whole bench.
  std::optional<DeviceId> device;
  /// Identifies the test's content, so that only results of identical tests are compared.
  std::string digest;
  std::variant<Scenario, BadRequest, Skipped> content;
  /// Whether the test runs with `--quick`.
  bool quick = true;
  /// Whether the goodput is limited by the device, rather than by pacing, an operating system or
  /// other traffic.
  bool device_limits_goodput = false;
  /// The minimum goodput of a device with the expected traits.
  std::optional<Rate> min_goodput;
};

/// Reads a user's scenario. The test is named after the file, without folder and extension. Throws
/// InputError.
TestCase read_test_case(const std::string& path);

/// Runs the test. Throws RunError if a host cannot be connected.
ScenarioRecord run_test_case(const TestCase& test, Testbed& testbed);

/// Judges the test's result. `baseline` is the baseline's record of the test, or null. A built-in
/// test passes if it does as well as the baseline. `margin` is the extra fraction by which the
/// goodput may fall short.
Finding judge(const TestCase& test, const ScenarioRecord& record, const ScenarioRecord* baseline,
              double margin);

}  // namespace rocelab
