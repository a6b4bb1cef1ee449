#pragma once

#include "fabric/formats/lines.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

struct Bill {
  double cost = 0;
  double watts = 0;
};

struct Prices {
  enum class Part : std::uint8_t { network_switch, switch_port, gpu_port, cable, ocs_port };
  static Words part_names() { return {"switch", "switch_port", "gpu_port", "cable", "ocs_port"}; }

  struct Price {
    Bill each;
    /// On top of that, for each 100 Gb/s of its rate.
    Bill per_100g;
  };
  std::string source;
  std::string currency;
  std::array<Price, 5> parts{};
};

/// Throws InputError.
Prices read_prices(const Source& source);

/// Of the fabric, without the GPUs and what lies inside servers.
Bill bill_for(const Topology& topology, const Prices& prices);

}  // namespace rocelab::fabric
