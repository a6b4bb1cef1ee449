#pragma once

#include "sim/card/design.hpp"

namespace rocelab::sim {

/// The simulated state of the far ends of the cables. All but `rs_fec` have a bit for each port.
struct LinePins {
  /// Whether a far end is there, and whether it uses RS-FEC.
  std::uint8_t &present, &rs_fec;
  /// Whether the port is in loopback, and whether it is out of reset so that its time is running.
  std::uint8_t &looped, &counting;
};

struct Kernel {
  std::unique_ptr<Design> design;
  LinePins line;
};

/// The Alveo kernel with one port or two, as it is after loading: its MACs off, and no port open.
Kernel make_kernel(std::size_t ports);

}  // namespace rocelab::sim
