#pragma once

#include <memory>
#include <vector>

#include "port/fpga/fpga_port.hpp"

namespace rocelab {

/// The driver of the design on a Card, which must be fresh from reset and outlive it. The design
/// runs for as long as this lives.
class FpgaEngine {
 public:
  /// Opens the first ports, one for each setup. Throws RunError if the card holds another design,
  /// or cannot give those ports.
  FpgaEngine(Loop& loop, Card& card, const std::vector<PortSetup>& setups,
             const RingSizes& sizes = {});
  FpgaEngine(const FpgaEngine&) = delete;
  FpgaEngine& operator=(const FpgaEngine&) = delete;
  ~FpgaEngine();

  Port& port(std::size_t index) { return *ports_.at(index); }

 private:
  Card& card_;
  std::vector<std::unique_ptr<FpgaPort>> ports_;
};

}  // namespace rocelab
