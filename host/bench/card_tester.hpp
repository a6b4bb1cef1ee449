#pragma once

#include "bench/calibration.hpp"
#include "bench/card_host.hpp"
#include "engine/fpga/alveo_device.hpp"
#include "engine/fpga/fpga_engine.hpp"

namespace rocelab {

/// The options with which `rocelab doctor` opens a card for testing.
struct CardTestSetup {
  /// Whether the card's transceivers loop each port's frames back to it.
  bool loopback = false;
  /// Replaces the stored calibration.
  MacDelay delay;
  /// Called after each step of opening the card succeeds. The last step is "design".
  StepCallback passed = [](const std::string&, const std::string&) {};
};

/// The `xrt` engine: the tester's RTL on an Alveo card.
class CardTester final : public Tester {
 public:
  /// Without `test`, it reads the card's stored calibration, and throws RunError if there is none.
  CardTester(const CardSettings& settings, const std::vector<TesterPort>& ports,
             const std::optional<CardTestSetup>& test = {});

  Loop& loop() override { return *loop_; }
  Port& port(std::size_t index) override { return engine_->port(index); }
  Io* io() override { return &clock_->io(); }
  std::optional<Duration> cable_delay() const override { return cable_delay_; }

  const CalibrationKey& key() const { return key_; }

 private:
  std::unique_ptr<SystemClock> clock_;
  std::unique_ptr<AlveoDevice> device_;
  std::unique_ptr<AlveoCard> card_;
  std::unique_ptr<Loop> loop_;
  std::unique_ptr<FpgaEngine> engine_;
  CalibrationKey key_;
  std::optional<Duration> cable_delay_;
};

}  // namespace rocelab
