#pragma once

#include "bench/calibration.hpp"
#include "bench/tester.hpp"
#include "connect/system_clock.hpp"
#include "port/fpga/alveo_device.hpp"
#include "port/fpga/fpga_engine.hpp"

namespace rocelab {

/// How `rocelab doctor` opens a card.
struct CardTrial {
  bool loopback = false;
  /// Instead of the stored calibration.
  MacDelay delay;
  /// Told of the device's steps, and then of "design".
  Passed passed = [](const std::string&, const std::string&) {};
};

/// The `xrt` engine.
class CardTester final : public Tester {
 public:
  CardTester(const CardSettings& settings, const std::vector<TesterPort>& ports,
             CardStandIn* stand_in, const std::optional<CardTrial>& trial = {});

  Loop& loop() override { return *loop_; }
  Port& port(std::size_t index) override { return engine_->port(index); }
  Io* io() override { return &system_.io(); }
  std::optional<Duration> cable_delay() const override { return cable_delay_; }

  const Calibrated& subject() const { return subject_; }

 private:
  SystemClock system_;
  Subscription plug_;
  std::unique_ptr<AlveoDevice> device_;
  std::unique_ptr<AlveoCard> card_;
  std::unique_ptr<Loop> loop_;
  std::unique_ptr<FpgaEngine> engine_;
  Calibrated subject_;
  std::optional<Duration> cable_delay_;
};

}  // namespace rocelab
