#pragma once

#include <cstdint>

namespace rocelab::sim {

struct MacPins {
  std::uint8_t &tx_valid, &tx_ready, &tx_last, &rx_valid, &rx_last, &rx_bad;
  std::uint64_t &tx_keep, &rx_keep;
  std::uint32_t *tx_data, *rx_data;
};

}  // namespace rocelab::sim
