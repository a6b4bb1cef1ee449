#include "bench/card_tester.hpp"

#include "common/interrupt.hpp"
#include "engine/cycles.hpp"

namespace rocelab {

CardTester::CardTester(const CardSettings& settings, const std::vector<TesterPort>& ports,
                       const std::optional<CardTestSetup>& test)
    : clock_(clock_for_card(settings, ports)) {
  require_orderly_stop();
  const CardTestSetup setup = test.value_or(CardTestSetup());
  device_ = AlveoDevice::open(settings.card, settings.image, setup.passed);
  if (const Rate rate = ports.front().cable->rate(); rate != gbps(100)) {
    throw InputError("a card's ports run only at 100Gbps, and link.rate is {}; change it",
                     to_text(rate));
  }
  key_ = {device_->address(), device_->image_id(),
          fec_names()[static_cast<std::size_t>(settings.fec)]};
  card_ = std::make_unique<AlveoCard>(
      *device_, *clock_,
      LinkSetup{settings.port, ports.size(), settings.fec, setup.loopback, settings.timeout},
      [&](std::size_t count) {
        setup.passed("design", fmt::format("register map {}, with {} port{}",
                                           layout::layout_version, count, count == 1 ? "" : "s"));
      });

  MacDelay delay = setup.delay;
  if (!test) {
    const Calibration calibration = read_calibration(settings.calibration, key_);
    delay = calibration.mac();
    cable_delay_ = calibration.cable;
    // The second port's clock can differ from the first's by up to two cycles, so timestamps are
    // less certain with two ports.
    if (ports.size() > 1) delay.spread += cycles::one;
  }
  card_->calibrate(delay);
  loop_ = std::make_unique<Loop>(*card_);
  engine_ =
      std::make_unique<FpgaEngine>(*loop_, *card_, setups_of(ports), RingSizes(), settings.port);
}

}  // namespace rocelab
