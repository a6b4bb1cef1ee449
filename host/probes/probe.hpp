#pragma once

#include <functional>
#include <vector>

#include "connect/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

struct ProbeOptions {
  /// Which of its role's devices.
  std::size_t device = 0;
  /// Results to keep. An experiment is skipped if they hold all of its traits.
  Fingerprint known;
  /// Told what each experiment will measure, and then what it found, asked for or not.
  std::function<void(const std::vector<Trait>&)> starting;
  std::function<void(const Fingerprint&)> measured;
  /// Told how long each experiment lasted on the wire.
  std::function<void(Duration)> took;
};

/// Measures `traits` from packets alone, with one device cabled at a time. Throws RunError if a
/// host cannot be connected.
Fingerprint probe(Testbed& testbed, const std::vector<Trait>& traits,
                  const ProbeOptions& options = {});

/// The traits of the roles that the testbed has.
std::vector<Trait> all_traits(const Testbed& testbed);

}  // namespace rocelab
