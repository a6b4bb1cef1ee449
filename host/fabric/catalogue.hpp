#pragma once

#include "common/text.hpp"
#include "fabric/ston/hardware.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// The settings that the user can override when a topology is opened.
struct TopologyOptions {
  /// These override the rate and latency of every fabric cable. If unset, a topology file keeps its
  /// own values, and a built-in family has LinkSpec's defaults.
  std::optional<Rate> rate;
  std::optional<Duration> latency;
  /// If above 1, every `server_gpus` consecutive GPUs form a server, with an internal switch that
  /// connects them at `server_rate`.
  std::uint32_t server_gpus = 0;
  Rate server_rate = gbps(3600);
};

/// Whether `text` names a built-in family, such as "zcube:32,2", rather than a file.
bool is_topology_name(const std::string& text);

/// Builds a topology from a family name or a file path. Throws InputError if that is invalid, or if
/// some GPU cannot reach another.
Topology open_topology(const std::string& text, const TopologyOptions& options = {});

/// The hardware that a name such as "ston:64" describes. Empty for any other topology.
std::optional<Hardware> ston_hardware_of(const std::string& text);

/// The name of one topology from each family, as small as it can be with at least `gpus` GPUs.
Words one_of_each_family(std::uint32_t gpus);

}  // namespace rocelab::fabric
