#pragma once

#include "fabric/flow_simulation.hpp"

namespace rocelab::fabric {

/// A table with the columns source, destination and bytes, and perhaps start_ns. Throws InputError.
std::vector<Transfer> read_transfers(const std::string& path, std::uint32_t gpus);

}  // namespace rocelab::fabric
