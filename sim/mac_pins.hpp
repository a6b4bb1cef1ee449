#pragma once

#include <cstdint>

namespace rocelab::sim {

/// References to the AXI-Stream signals between a design and one MAC. The design drives `tx_*`,
/// apart from `tx_ready`, and the MAC drives the rest.
struct MacPins {
  std::uint8_t &tx_valid, &tx_ready, &tx_last, &rx_valid, &rx_last, &rx_bad;
  std::uint64_t &tx_keep, &rx_keep;
  std::uint32_t *tx_data, *rx_data;
};

}  // namespace rocelab::sim
