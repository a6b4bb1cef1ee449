#pragma once

#include <cstdint>

#include "context.hpp"
#include "packet.hpp"
#include "receive_pipeline.hpp"

namespace independent_nic {

/// The bugs that an arriving request can set off. README.md lists them.
class ReceiveErrata {
 public:
  ReceiveErrata(Context& context, ReceivePipeline& pipeline)
      : context_(&context), settings_(&context.settings.receive_errata), pipeline_(&pipeline) {}

  /// Counts a request, and sets off what it triggers. Returns whether its responder never sees it.
  bool loses_request(const Packet& packet) {
    const ReceiveErrataSettings& s = *settings_;
    if (!s.has_any) return false;
    ++requests_;
    if (is_multiple(requests_, s.phantom_mark_every)) raise_mark(packet, 0);
    if (packet.is_marked())
      for (std::int64_t echo = 1; echo <= s.mark_echoes; ++echo)
        raise_mark(packet, echo * s.mark_echo_gap);
    if (is_multiple(requests_, s.stray_pause_every)) {
      pause_ends_at_ = context_->now + s.stray_pause_time;
      paused_ = static_cast<std::uint8_t>(1U << priority_of(packet.traffic_class));
    }
    if (is_multiple(requests_, s.discard_every) || (s.discards_marked && packet.is_marked()))
      return true;
    if (pipeline_->has_room_for(packet)) pipeline_->stall(slow_path_time(packet));
    return false;
  }

  std::uint8_t pause_requests() const { return context_->now < pause_ends_at_ ? paused_ : 0; }
  /// When a stray pause ends.
  Time next_event() const { return context_->now < pause_ends_at_ ? pause_ends_at_ : never; }

 private:
  static constexpr std::uint32_t cache_line = 64;

  Time slow_path_time(const Packet& packet) const {
    const OpcodeInfo info = describe(packet.opcode);
    Time time = 0;
    if (info.operation == Operation::send && info.is_first) time += settings_->receive_wqe_time;
    if (packet.payload % cache_line != 0) time += settings_->partial_line_time;
    return time;
  }

  void raise_mark(const Packet& packet, Time delay) {
    context_->events.push({.at = context_->now + context_->settings.cnp.cnp_delay + delay,
                           .kind = Event::Kind::mark,
                           .qp = packet.destination_qp,
                           .dscp = static_cast<std::uint8_t>(packet.traffic_class >> 2)});
  }

  Context* context_;
  const ReceiveErrataSettings* settings_;
  ReceivePipeline* pipeline_;
  std::int64_t requests_ = 0;
  Time pause_ends_at_ = 0;
  std::uint8_t paused_ = 0;
};

}  // namespace independent_nic
