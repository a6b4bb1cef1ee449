#pragma once

#include "workflows/qualify/test_case.hpp"

namespace rocelab {

/// A device to measure, and the traits to measure on it.
struct Subject {
  DeviceId id;
  /// The device's index among those of its role.
  std::size_t index = 0;
  TraitList traits;

  Seat seat() const { return {id.role, index}; }
};

/// All the probes and test cases of one `probe`, `localize` or `qualify` command.
struct Campaign {
  std::vector<Subject> subjects;
  std::vector<TestCase> tests;
  /// Makes a testbed that has only this device, for the device's own tests.
  std::function<std::unique_ptr<Testbed>(const Subject&)> isolated_testbed;

  /// The progress of an earlier run, as given to `on_progress`. Its invalid and wedged results are
  /// measured again.
  Survey resumed;
  /// Called with a description of each experiment or test as it starts.
  std::function<void(const std::string&)> on_start;
  /// Called after each experiment or test with all results so far, to save a checkpoint.
  std::function<void(const Survey&)> on_progress;
};

/// Runs the campaign. A RunError ends it early: the survey then has the error's message and the
/// results so far, and the rest is marked invalid. Throws InputError if a host's device has changed
/// since the run that is being resumed.
Survey run_campaign(const Campaign& campaign, Testbed& testbed);

}  // namespace rocelab
