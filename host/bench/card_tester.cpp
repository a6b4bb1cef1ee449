#include "bench/card_tester.hpp"

#include "base/interrupt.hpp"
#include "port/cycles.hpp"

namespace rocelab {

CardTester::CardTester(const CardSettings& settings, const std::vector<TesterPort>& ports,
                       CardStandIn* stand_in, const std::optional<CardTrial>& trial) {
  require_orderly_stop();
  const CardTrial asked = trial.value_or(CardTrial());
  if (stand_in != nullptr) plug_ = stand_in->plug(cables_of(ports), settings.port);
  device_ = AlveoDevice::open(settings.card, settings.image, asked.passed);
  if (const Rate rate = ports.front().cable->rate(); rate != gbps(100)) {
    throw InputError("a card's ports run at 100Gbps alone, and link.rate is {}; change it",
                     to_text(rate));
  }
  subject_ = {device_->address(), device_->image_id(),
              fec_names()[static_cast<std::size_t>(settings.fec)]};
  card_ = std::make_unique<AlveoCard>(
      *device_, stand_in != nullptr ? static_cast<HostClock&>(*stand_in) : system_,
      LinkSetup{settings.port, ports.size(), settings.fec, asked.loopback, settings.timeout},
      [&](std::size_t count) {
        asked.passed("design", fmt::format("register map {}, with {} port{}",
                                           layout::layout_version, count, count == 1 ? "" : "s"));
      });

  MacDelay delay = asked.delay;
  if (!trial) {
    const Calibration calibration = read_calibration(settings.calibration, subject_);
    delay = calibration.mac();
    cable_delay_ = calibration.cable;
    // The second port's time follows the first's to within two cycles.
    if (ports.size() > 1) delay.spread += cycles::one;
  }
  card_->calibrate(delay);
  loop_ = std::make_unique<Loop>(*card_);
  engine_ =
      std::make_unique<FpgaEngine>(*loop_, *card_, setups_of(ports), RingSizes(), settings.port);
}

}  // namespace rocelab
