#pragma once

#include "common/config/json.hpp"
#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

Json json_of(const Circuit& circuit);
Json gpus_json(const Job& job);
/// An array with an entry for each ordered pair of the job's supernodes.
Json routes_json(const Job& job);

/// The cluster as the text of a state file. `read_state` restores it exactly.
std::string state_text(const Cluster& cluster);
/// Loads a state file. Throws InputError if it is malformed or inconsistent.
Cluster read_state(const std::string& path);

}  // namespace rocelab::fabric
