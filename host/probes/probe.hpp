#pragma once

#include <functional>
#include <vector>

#include "connect/testbed.hpp"
#include "traits/fingerprint.hpp"

namespace rocelab {

/// Measures `traits` from packets alone, with one device cabled at a time. `starting` is told what
/// each experiment will measure. Throws RunError if a host cannot be connected.
Fingerprint probe(Testbed& testbed, const std::vector<Trait>& traits,
                  const std::function<void(const std::vector<Trait>&)>& starting = {});

/// The traits of the roles that the testbed has.
std::vector<Trait> all_traits(const Testbed& testbed);

}  // namespace rocelab
