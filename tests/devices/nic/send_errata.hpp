#pragma once

#include <cstdint>

#include "context.hpp"
#include "packet.hpp"
#include "queue_pair.hpp"

namespace independent_nic {

/// The bugs of the engine that sends requests. README.md lists them.
class SendErrata {
 public:
  explicit SendErrata(const Context& context)
      : context_(&context), settings_(&context.settings.send_errata) {}

  /// Until this time the engine sends no data for any QP.
  Time busy_until() const { return busy_until_; }

  /// Takes the time that a request costs, once it has left one of `active_qps`. Returns whether
  /// its ICRC is to be wrong.
  bool on_request(QueuePair& pair, const Packet& packet, std::int64_t active_qps) {
    const SendErrataSettings& s = *settings_;
    if (!s.has_any) return false;
    ++requests_;
    busy_until_ = context_->now + engine_time(pair.qp, packet, active_qps);
    if (pair.requester) {
      if (pair.index == s.slow_qp) pair.requester->hold_until(context_->now + s.slow_qp_gap);
      if (pair.requester->is_retransmitting())
        pair.requester->hold_until(context_->now + s.retransmission_gap);
    }
    return is_multiple(requests_, s.bad_icrc_every);
  }

 private:
  Time engine_time(const Qp& qp, const Packet& packet, std::int64_t active_qps) const {
    const SendErrataSettings& s = *settings_;
    const OpcodeInfo info = describe(packet.opcode);
    const auto size = static_cast<std::int64_t>(qp.message_bytes);
    Time time = 0;
    if (active_qps > s.cached_contexts) time += s.context_miss_time;
    if (info.is_last && size >= s.slow_size_min && size <= s.slow_size_max)
      time += s.slow_size_time;
    if (info.operation == Operation::read) time += s.read_request_time;
    if (is_multiple(requests_, s.housekeeping_every)) time += s.housekeeping_time;
    return time;
  }

  const Context* context_;
  const SendErrataSettings* settings_;
  std::int64_t requests_ = 0;
  Time busy_until_ = 0;
};

}  // namespace independent_nic
