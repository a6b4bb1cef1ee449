#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "limiter.hpp"
#include "requester.hpp"
#include "responder.hpp"

namespace independent_nic {

/// One open QP. It has a responder once it is connected, and a requester once it is started.
struct QueuePair {
  /// How many QPs the NIC opened before this one.
  std::int64_t index = 0;
  Qp qp;
  QpAttributes attributes;
  std::shared_ptr<Limiter> limiter;
  std::uint32_t cnp_group = 0;
  std::optional<Requester> requester;
  std::optional<Responder> responder;
  /// Whether it is in the transmitter's rotation.
  bool is_scheduled = false;
  /// Whether the NIC counts it among the QPs that are sending, and those that recover a READ.
  bool counts_as_working = false;
  bool counts_as_recovering = false;
};

}  // namespace independent_nic
