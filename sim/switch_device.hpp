#pragma once

#include "sim/vendor_design.hpp"
#include "testbed/testbed.hpp"

namespace rocelab::sim {

/// A switch in the simulation: the built-in model, or a user's RTL design.
class SwitchDevice {
 public:
  virtual ~SwitchDevice() = default;

  /// Connects the next port to `end`. Frames to the MACs in `behind` will leave by that port.
  virtual void plug(Cable::End& end, const std::vector<Mac>& behind) = 0;
  /// Returns nothing if the switch has no counters.
  virtual std::optional<FabricCounts> counts() const = 0;
};

/// A user's RTL design as a switch.
class DesignSwitch final : public SwitchDevice {
 public:
  DesignSwitch(World& world, const DesignLibrary& library, std::uint64_t seed)
      : design_(world, library, seed) {}

  void plug(Cable::End& end, const std::vector<Mac>& behind) override {
    design_.plug(end);
    for (const Mac mac : behind) design_.wake().attach(design_.plugged() - 1, number_of(mac));
  }
  std::optional<FabricCounts> counts() const override { return {}; }

 private:
  VendorDesign design_;
};

}  // namespace rocelab::sim
