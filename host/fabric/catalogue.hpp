#pragma once

#include "base/text.hpp"
#include "fabric/ston/hardware.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

struct TopologyTerms {
  /// Of every cable of the fabric. Without them a file's own hold, or else LinkTerms's.
  std::optional<Rate> rate;
  std::optional<Duration> latency;
  /// Puts each run of this many GPUs in a server, whose switch joins them at `server_rate`.
  std::uint32_t server_gpus = 0;
  Rate server_rate = gbps(3600);
};

/// Whether it names a family, as "zcube:32,2" does, and not a file.
bool is_topology_name(const std::string& text);

/// From such a name or a file's path. Throws InputError, also if some GPU cannot reach another.
Topology open_topology(const std::string& text, const TopologyTerms& terms = {});

/// Of a name such as "ston:64".
std::optional<Hardware> ston_hardware_of(const std::string& text);

/// The name of one of each family, with this many GPUs or as few more as it can have.
Words one_of_each(std::uint32_t gpus);

}  // namespace rocelab::fabric
