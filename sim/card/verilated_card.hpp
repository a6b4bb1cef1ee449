#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "port/fpga/card.hpp"
#include "sim/card/axi_memory.hpp"
#include "sim/card/mac_model.hpp"
#include "sim/card/register_bus.hpp"

namespace rocelab::sim {

struct CardOptions {
  /// The frames do not depend on it.
  bool skip_idle = true;
  std::uint64_t seed = 1;
  unsigned stall_percent = 10;
  /// One way, between the host and the card.
  Duration pcie_latency = 400ns;
  /// The path of an FST file, for every signal in every cycle that is not skipped.
  std::optional<std::string> waves;
};

/// The design under Verilator, behind its real AXI ports and a PCIe-like latency. The world runs on
/// while the host waits for a read or a sync. It must be made at the start of the world's time.
class VerilatedCard final : public Card, private Clocked {
 public:
  /// Port i is plugged into `cables[i]`.
  VerilatedCard(World& world, const std::vector<Cable::End*>& cables, const CardOptions& options);
  ~VerilatedCard() override;

  std::uint32_t read(std::uint32_t offset) override;
  void write(std::uint32_t offset, std::uint32_t value) override;
  std::unique_ptr<CardBuffer> allocate(std::size_t size) override;
  bool may_have_records() override;
  CardTiming timing() const override;

  /// Those that were not skipped.
  std::uint64_t cycles_simulated() const { return cycles_simulated_; }

 private:
  class Buffer;

  Time next_edge() override;
  void run_edge() override;
  void clock();
  Cycle arrival_cycle() const;
  void wait(Duration duration);

  World& world_;
  CardOptions options_;
  std::unique_ptr<Design> design_;
  ControlPins pins_;
  RegisterBus registers_;
  AxiMemory memory_;
  std::deque<MacModel> macs_;
  std::uint8_t clocked_ports_ = 0b11;
  /// What the design's counters hold.
  Cycle cycle_ = 0;
  std::uint64_t cycles_simulated_ = 0;
};

}  // namespace rocelab::sim
