#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// ZCube (SIGCOMM 2025): base^levels GPUs, each with a port on every level of switches. A GPU's
/// switch on level l has the GPU's number without digit l. GPUs do not relay: neighbouring levels
/// are cabled to each other. Throws InputError past a limit.
Blueprint zcube(std::uint32_t base, std::uint32_t levels, const LinkTerms& terms);

}  // namespace rocelab::fabric
