#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "port/fpga/card.hpp"
#include "sim/card/axi_memory.hpp"
#include "sim/card/design.hpp"
#include "sim/card/register_bus.hpp"
#include "sim/mac_model.hpp"

namespace rocelab::sim {

struct CardOptions {
  /// The frames do not depend on it.
  bool skip_idle = true;
  std::uint64_t seed = 1;
  unsigned stall_percent = 10;
  /// One way, between the host and the card.
  Duration pcie_latency = 400ns;
  /// Of the AXI side's clock, if that is not the MACs'.
  std::optional<Duration> bus_period;
};

/// A design under Verilator, behind its real AXI ports and a PCIe-like latency. The world runs on
/// while the host waits for a read or a sync.
class VerilatedCard final : public Card, private Clocked {
 public:
  /// Port i is plugged into `cables[i]`; one with no cable has no clock, and so costs no time. The
  /// world's time must be zero, as must that of each port that is out of reset.
  VerilatedCard(World& world, Design& design, const std::vector<Cable::End*>& cables,
                const CardOptions& options);
  ~VerilatedCard() override { world_.set_clocked(nullptr); }

  std::uint32_t read(std::uint32_t offset) override;
  void write(std::uint32_t offset, std::uint32_t value) override;
  std::unique_ptr<CardBuffer> allocate(std::size_t size) override;
  bool may_have_records() override { return pins_.interrupt != 0; }
  CardTiming timing() const override;

  /// Those of the MACs' clock that were not skipped.
  std::uint64_t cycles_simulated() const { return cycles_simulated_; }

 private:
  class Buffer;

  Time next_edge() override;
  void run_edge() override;
  void run_cycle(bool macs, bool bus);
  Time start_of_bus(Cycle cycle) const;
  Cycle first_bus_cycle_from(Time time) const;
  /// Runs the world while the host is blocked.
  void wait_for(const std::function<bool()>& done, Time limit);
  void wait(Duration duration);

  World& world_;
  CardOptions options_;
  Design& design_;
  ControlPins pins_;
  RegisterBus registers_;
  AxiMemory memory_;
  std::deque<MacModel> macs_;
  bool host_waits_ = false;
  /// The next of each clock. The first is what the ports' counters hold.
  Cycle cycle_ = 0;
  Cycle bus_cycle_ = 0;
  std::uint64_t cycles_simulated_ = 0;
};

}  // namespace rocelab::sim
