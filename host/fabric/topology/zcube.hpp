#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// ZCube (SIGCOMM 2025) has base^levels GPUs, each with one port on every level of switches. To
/// find a GPU's switch on level l, write the GPU's index in base `base` and remove digit l. GPUs do
/// not relay; instead, the switches of adjacent levels are cabled to each other. Throws InputError
/// for too many nodes or cables.
Blueprint zcube(std::uint32_t base, std::uint32_t levels, const LinkSpec& spec);

}  // namespace rocelab::fabric
