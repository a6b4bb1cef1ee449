#pragma once

#include "diagnosis/assessment.hpp"
#include "qualify/bad_request.hpp"
#include "scenario/scenario.hpp"

namespace rocelab {

/// One of a qualification's scenarios, ready to be played.
struct Trial {
  /// This bench cannot play it.
  struct Skipped {
    std::string reason;
  };

  std::string name;
  /// A shipped one tries this device alone. A user's plays on the whole bench.
  std::optional<DeviceId> device;
  std::string digest;
  std::variant<Scenario, BadRequest, Skipped> play;
  /// Whether `--quick` keeps it.
  bool quick = true;
  /// Whether the device sets its goodput, rather than a pace, an operating system or others'
  /// traffic.
  bool shows_goodput = false;
  /// What a device with the expected traits reaches at least.
  std::optional<Rate> least_goodput;
};

/// It is named as the file is, less folder and extension. Throws InputError.
Trial read_trial(const std::string& path);

/// Throws RunError if a host cannot be connected.
ScenarioRecord play(const Trial& trial, Testbed& testbed);

/// `earlier` is the baseline's record of it, or null. A shipped scenario asks no more than that
/// shows. `margin` is a share of the goodput.
Finding judge(const Trial& trial, const ScenarioRecord& record, const ScenarioRecord* earlier,
              double margin);

}  // namespace rocelab
