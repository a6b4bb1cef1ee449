#pragma once

#include "bench/tester.hpp"
#include "testbed/real/system_clock.hpp"

// The `xrt` engine's dependencies on the machine that holds the card.
namespace rocelab {

/// Throws RunError if the machine has no card. Throws InputError if the card's cables would have to
/// lead to a simulated device.
void check_card_cabling(bool to_real_devices);

/// Returns the clock by which the host waits for the card that has these ports.
std::unique_ptr<SystemClock> clock_for_card(const CardSettings& card,
                                            const std::vector<TesterPort>& ports);

}  // namespace rocelab
