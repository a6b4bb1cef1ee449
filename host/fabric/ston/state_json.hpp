#pragma once

#include "config/json.hpp"
#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

Json json_of(const Circuit& circuit);
Json gpus_json(const Job& job);
/// One for each ordered pair of its supernodes.
Json routes_json(const Job& job);

/// A whole document that ends with a newline, and reads back exactly.
std::string state_text(const Cluster& cluster);
/// Throws InputError unless it is a state that a planner could have left.
Cluster read_state(const std::string& path);

}  // namespace rocelab::fabric
