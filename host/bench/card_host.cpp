#include "bench/card_host.hpp"

#include "engine/fpga/alveo_device.hpp"

namespace rocelab {

void check_card_cabling(bool to_real_devices) {
  AlveoDevice::count();  // Throws if there is no card.
  if (to_real_devices) return;
  throw InputError(
      "a card cannot be cabled to a simulated device; give a bench of real ones, or use --engine "
      "rtl");
}

std::unique_ptr<SystemClock> clock_for_card(const CardSettings& /*card*/,
                                            const std::vector<TesterPort>& /*ports*/) {
  return std::make_unique<SystemClock>();
}

}  // namespace rocelab
