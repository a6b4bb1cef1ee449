#pragma once

#include "base/text.hpp"
#include "fabric/ston/wiring.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// From "64", or "152,4x4,8": supernodes, their torus and their optical ports. Throws InputError.
Hardware parse_hardware(const Words& numbers);

/// The tori, and each circuit as a cable. Throws InputError past a limit.
Blueprint blueprint_of(const Hardware& hardware, const Wiring& wiring, const LinkTerms& terms);

}  // namespace rocelab::fabric
