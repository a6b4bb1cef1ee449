#pragma once

#include "sim/design_library.hpp"
#include "sim/mac_model.hpp"

namespace rocelab::sim {

/// One running instance of a user's design, with its own clock and a MacModel for each cabled port.
/// Cycles that the design declares idle are skipped. If the design breaks a rule of the MAC,
/// advancing the World throws RunError.
class VendorDesign {
 public:
  /// Throws InputError.
  VendorDesign(World& world, const DesignLibrary& library, std::uint64_t seed);
  VendorDesign(const VendorDesign&) = delete;
  VendorDesign& operator=(const VendorDesign&) = delete;
  ~VendorDesign();

  const std::string& path() const { return path_; }
  /// Cables the next free port. Throws InputError if there is none, or its bus is too slow.
  MacModel& plug(Cable::End& end);
  /// The number of ports that have a cable.
  std::size_t plugged() const { return adapters_.size(); }

  /// Returns the design for a call that may give it work. The design first catches up with the
  /// present, and is clocked again afterwards.
  design::Design& wake();
  /// Returns the design for a call that only reads its state.
  design::Design& peek() { return design_; }
  /// Null if the design has only the basic interface. Call `wake` before giving it work.
  design::ConfigurableDesign* configurable() const { return instance_.configurable; }

 private:
  class PortAdapter;

  void catch_up();
  void run_cycle();
  /// Sets the timer for the next cycle in which the design or one of its MACs has work.
  void schedule();

  World& world_;
  std::string path_;
  DesignLibrary::Instance instance_;
  design::Design& design_;
  std::vector<design::Port> ports_;
  cycles::Clock clock_;
  std::vector<std::unique_ptr<PortAdapter>> adapters_;
  /// `cycle_` is the first cycle not yet run or skipped. `wake_cycle_` ends the design's idle time.
  Cycle cycle_ = 0;
  Cycle wake_cycle_ = 0;
  Timer timer_;
};

}  // namespace rocelab::sim
