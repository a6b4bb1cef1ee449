#pragma once

#include <memory>
#include <vector>

#include "port/fpga/fpga_port.hpp"

namespace rocelab {

/// The driver of the design on a Card, which must be fresh from reset and outlive it. The design
/// runs for as long as this lives.
class FpgaEngine {
 public:
  static constexpr Rate mac_rate = gbps(100);

  /// Opens a port for each setup, from `first` on. Throws RunError if the card holds another
  /// design, or cannot give those ports.
  FpgaEngine(Loop& loop, Card& card, const std::vector<PortSetup>& setups,
             const RingSizes& sizes = {}, std::size_t first = 0);
  FpgaEngine(const FpgaEngine&) = delete;
  FpgaEngine& operator=(const FpgaEngine&) = delete;
  ~FpgaEngine();

  Port& port(std::size_t index) { return *ports_.at(index); }

 private:
  Card& card_;
  std::vector<std::unique_ptr<FpgaPort>> ports_;
};

/// `wanted` of a design's `count` ports, from `first` on and round. Throws Unreachable if they are
/// too few.
std::vector<std::size_t> choose_ports(std::size_t count, std::size_t first, std::size_t wanted);

}  // namespace rocelab
