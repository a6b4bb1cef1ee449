#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/fpga/card.hpp"
#include "sim/card/axi_memory.hpp"
#include "sim/card/design.hpp"
#include "sim/card/register_bus.hpp"
#include "sim/mac_model.hpp"

namespace rocelab::sim {

struct CardOptions {
  /// Skip the cycles in which the design is idle. This does not change the frames.
  bool skip_idle = true;
  /// Card memory stalls each AXI channel in `stall_percent` of the cycles, as `seed` chooses.
  std::uint64_t seed = 1;
  unsigned stall_percent = 10;
  /// The one-way latency between the host and the card.
  Duration pcie_latency = 400ns;
  /// The period of the AXI side's clock. By default it shares the MACs' clock.
  std::optional<Duration> bus_period;
};

/// A Card that runs a design under Verilator, behind its real AXI ports and a PCIe-like latency.
/// Simulated time keeps running while the host waits for a read or a sync.
class VerilatedCard final : public Card, private Clocked {
 public:
  /// Port i is plugged into `cables[i]`. A port with no cable gets no clock, and so costs no
  /// simulation time. The world's time must be zero, as must the time of each port that is out of
  /// reset.
  VerilatedCard(World& world, Design& design, const std::vector<Cable::End*>& cables,
                const CardOptions& options);
  ~VerilatedCard() override { world_.set_clocked(nullptr); }

  std::uint32_t read(std::uint32_t offset) override;
  void write(std::uint32_t offset, std::uint32_t value) override;
  std::unique_ptr<CardBuffer> allocate(std::size_t size) override;
  bool may_have_records() override { return pins_.interrupt != 0; }
  CardTiming timing() const override;

  /// The number of MAC clock cycles that were not skipped.
  std::uint64_t cycles_simulated() const { return cycles_simulated_; }

 private:
  class Buffer;

  Time next_edge() override;
  void run_edge() override;
  void run_cycle(bool clock_macs, bool clock_bus);
  Time bus_cycle_start(Cycle cycle) const;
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
  /// The host is blocked in a read or a sync, and so cannot react to an interrupt.
  bool host_waits_ = false;
  /// The next cycle of the MAC clock, which the ports' counters hold.
  Cycle mac_cycle_ = 0;
  /// The next cycle of the AXI clock.
  Cycle bus_cycle_ = 0;
  std::uint64_t cycles_simulated_ = 0;
};

}  // namespace rocelab::sim
