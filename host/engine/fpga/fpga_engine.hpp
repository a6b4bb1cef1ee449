#pragma once

#include <memory>
#include <vector>

#include "engine/fpga/fpga_port.hpp"

namespace rocelab {

/// The driver of the design on a Card. The card must be fresh from reset, and must outlive the
/// driver. The design is enabled for the driver's lifetime.
class FpgaEngine : private boost::noncopyable {
 public:
  static constexpr Rate mac_rate = gbps(100);

  /// Opens a port for each setup, from `first` on. Throws RunError if the card holds another
  /// design, or cannot provide those ports.
  FpgaEngine(Loop& loop, Card& card, const std::vector<PortSetup>& setups,
             const RingSizes& sizes = {}, std::size_t first = 0);
  ~FpgaEngine();

  Port& port(std::size_t index) { return *ports_.at(index); }

 private:
  Card& card_;
  std::vector<std::unique_ptr<FpgaPort>> ports_;
};

/// Returns the indices of `wanted` of a design's `count` ports, starting at `first` and wrapping
/// around. Throws Unreachable if there are too few.
std::vector<std::size_t> choose_ports(std::size_t count, std::size_t first, std::size_t wanted);

}  // namespace rocelab
