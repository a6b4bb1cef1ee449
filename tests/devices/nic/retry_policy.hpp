#pragma once

#include <cstdint>

#include "context.hpp"

namespace independent_nic {

/// Decides how long one requester waits for an ACK, and when it gives up.
class RetryPolicy {
 public:
  RetryPolicy(Context& context, std::uint32_t timeout_code, std::uint32_t retry_count);

  /// When a timer that starts now runs out.
  Time deadline(std::int64_t packets_in_flight) const;
  void on_progress();
  /// Each returns false if the QP fails instead of retransmitting.
  bool retry_after_timeout();
  bool retry_after_nak();

 private:
  Time duration(std::int64_t packets_in_flight) const;

  const Context* context_;
  const TimeoutSettings* settings_;
  /// What the QP's code asks for, after the NIC's floor and scale.
  Time coded_;
  std::int64_t retry_limit_;
  Time first_;
  Time current_;
  /// These three count from the last progress.
  std::int64_t retries_ = 0;
  std::int64_t timeouts_ = 0;
  Time waited_ = 0;
};

}  // namespace independent_nic
