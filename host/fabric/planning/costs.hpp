#pragma once

#include "fabric/formats/line_reader.hpp"
#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// The purchase cost and power draw of some hardware.
struct Bill {
  double cost = 0;
  double watts = 0;
};

/// A price list, with an entry for each kind of part.
struct Prices {
  enum class Part : std::uint8_t { network_switch, switch_port, gpu_port, cable, ocs_port };
  static Words part_names() { return {"switch", "switch_port", "gpu_port", "cable", "ocs_port"}; }

  struct Price {
    Bill per_part;
    /// Added to `per_part` for every 100 Gb/s of the part's rate.
    Bill per_100g;
  };
  /// The path of the file that the prices came from.
  std::string source;
  std::string currency;
  std::array<Price, 5> parts{};
};

/// Reads a TOML price list. Throws InputError.
Prices read_prices(const Source& source);

/// The total for the fabric, excluding the GPUs and everything inside servers.
Bill bill_for(const Topology& topology, const Prices& prices);

}  // namespace rocelab::fabric
