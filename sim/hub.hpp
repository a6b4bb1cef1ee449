#pragma once

#include "connect/testbed.hpp"
#include "sim/vendor_design.hpp"

namespace rocelab::sim {

/// A switch of any kind.
class Hub {
 public:
  virtual ~Hub() = default;

  /// It knows `behind` from the start.
  virtual void plug(Cable::End& end, const std::vector<Mac>& behind) = 0;
  /// Empty if it does not tell.
  virtual std::optional<FabricCounts> counts() const = 0;
};

/// A user's design as one.
class DesignHub final : public Hub {
 public:
  DesignHub(World& world, const DesignLibrary& library) : design_(world, library) {}

  void plug(Cable::End& end, const std::vector<Mac>& behind) override {
    design_.plug(end);
    for (const Mac mac : behind) design_.awake().attach(design_.plugged() - 1, number_of(mac));
  }
  std::optional<FabricCounts> counts() const override { return {}; }

 private:
  VendorDesign design_;
};

}  // namespace rocelab::sim
