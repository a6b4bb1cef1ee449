#pragma once

#include <optional>

#include "wire/packet.hpp"

namespace rocelab {

/// The parameters that one end of a connection gives the other when they connect.
struct QpKey {
  Qpn qp{};
  /// The PSN of the first request that this end will send.
  Psn first_psn;
  /// The rkey and the virtual address of the buffer that this end offers for RDMA.
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;
  IpAddress ip;
  /// How many outstanding READs and atomics this end accepts.
  std::uint32_t reads = 16;
  /// The destination MAC for frames to this end: its own, or its gateway's.
  Mac mac{};
  /// The PSN that this end expects first. Set under RDMA CM, where each end dictates its peer's.
  std::optional<Psn> expected_psn;

  friend bool operator==(const QpKey&, const QpKey&) = default;
};

}  // namespace rocelab
