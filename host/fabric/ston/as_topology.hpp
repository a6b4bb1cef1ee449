#pragma once

#include "common/text.hpp"
#include "fabric/ston/wiring.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// Parses the numbers of a name such as "ston:152,4x4,8": the supernodes, and optionally the torus
/// size and the optical ports of each. Throws InputError.
Hardware parse_hardware(const Words& numbers);

/// The cluster as an ordinary topology, in which each circuit is a cable. Throws InputError for too
/// many nodes or cables.
Blueprint blueprint_of(const Hardware& hardware, const Wiring& wiring, const LinkSpec& spec);

}  // namespace rocelab::fabric
