#pragma once

#include <cstdint>
#include <span>

namespace rocelab::sim {

/// References to the AXI-Stream signals between a design and one MAC. The design drives `tx_*`,
/// apart from `tx_ready`, and the MAC drives the rest. The wide signals start at their lowest byte.
struct MacPins {
  std::uint8_t &tx_valid, &tx_ready, &tx_last, &rx_valid, &rx_last, &rx_bad;
  std::span<std::byte> tx_keep, rx_keep;
  void *tx_data, *rx_data;
};

}  // namespace rocelab::sim
