#pragma once

#include "qualify/trial.hpp"

namespace rocelab {

/// A device, and what is to be measured of it.
struct Subject {
  DeviceId id;
  /// Among its role's devices.
  std::size_t index = 0;
  std::vector<Trait> traits;
};

/// All the work of one `probe`, `localize` or `qualify`.
struct Campaign {
  std::vector<Subject> subjects;
  std::vector<Trial> trials;
  /// A testbed with this device alone, for its trials.
  std::function<std::unique_ptr<Testbed>(const Subject&)> alone;

  /// What an earlier run gave to `keep`. What went wrong in it is done again.
  Survey resumed;
  /// Told of each experiment and trial as it starts.
  std::function<void(const std::string&)> starting;
  /// Given all that is known after each of them.
  std::function<void(const Survey&)> keep;
};

/// After a RunError, the survey has its message and all that was measured before it, and the rest
/// is invalid. Throws InputError if a host's device is not the one that `resumed` has.
Survey conduct(const Campaign& campaign, Testbed& testbed);

}  // namespace rocelab
