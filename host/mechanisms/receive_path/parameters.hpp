#pragma once

#include <optional>

#include "common/units.hpp"

namespace rocelab {

/// The settings of senders and receivers that can trigger the faults of a receive path.
struct ReceivePathParameters {
  /// The sender clears the MigReq bit in its packets' BTH.
  bool sends_migreq0 = false;
  /// How many RNR NAKs in a row a sender's QP survives. Empty means unlimited.
  std::optional<std::uint32_t> rnr_retries;
  /// How many receive buffers each of a receiver's QPs has. Empty means unlimited.
  std::optional<std::uint32_t> receive_buffers;
  /// How long the receiver's application takes to post a used buffer again.
  Duration receive_repost = 100us;
  /// The wait that an RNR NAK asks for. The default is perftest's, 640 us.
  std::uint8_t rnr_timer_code = 12;
};

}  // namespace rocelab
