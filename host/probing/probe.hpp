#pragma once

#include "probing/experiment.hpp"

namespace rocelab {

/// Returns each mechanism's experiments. The build generates this from the names of the folders.
const std::vector<std::vector<Experiment>>& experiments();
/// Returns the experiments that measure any of these traits, in the order of their traits.
std::vector<Experiment> experiments_for(const TraitList& traits);

struct ProbeOptions {
  /// The DUT's index among the bench's devices of its role.
  std::size_t device = 0;
  /// Earlier results to reuse. An experiment is skipped if these include every trait wanted from
  /// it.
  Fingerprint known;
  /// Called before each experiment with its traits, even those that the caller did not ask for.
  std::function<void(const TraitList&)> starting;
  /// Called after each experiment with its results, even those that the caller did not ask for.
  std::function<void(const Fingerprint&)> measured;
  /// Called with each experiment's duration, by the testbed's clock.
  std::function<void(Duration)> took;
};

/// Measures `traits` from packets alone, with one device cabled at a time. Throws RunError if a
/// host cannot be connected.
Fingerprint probe(Testbed& testbed, const TraitList& traits, const ProbeOptions& options = {});

/// Returns the traits of every role for which the testbed has a device.
TraitList traits_of(const Testbed& testbed);

}  // namespace rocelab
