#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "address_cache.hpp"
#include "context.hpp"
#include "packet.hpp"

namespace independent_nic {

/// The buffer and the one engine through which the requests of all QPs pass, in order. The time at
/// which a request will be served is known when it arrives, so only its size is kept.
class ReceivePipeline {
 public:
  explicit ReceivePipeline(Context& context)
      : context_(&context),
        settings_(&context.settings.pipeline),
        cache_(*settings_),
        miss_engines_(static_cast<std::size_t>(settings_->parallel_misses)) {}

  bool has_room_for(const Packet& packet) {
    drain();
    return buffered_ + stored_bytes(packet) <= settings_->receive_buffer;
  }

  /// Returns when the request is served, or nothing if the buffer is full and drops it.
  std::optional<Time> admit(const Packet& packet, std::optional<std::uint64_t> write_address) {
    if (!has_room_for(packet)) return {};
    const std::int64_t bytes = stored_bytes(packet);
    Time served_at = std::max(context_->now, busy_until_);
    if (write_address && !cache_.look_up(*write_address, context_->random))
      served_at = after_miss(served_at);
    if (!packet.migreq && migreq0_qps_ >= settings_->migreq0_qps)
      served_at += settings_->migreq0_time;
    busy_until_ = served_at;
    if (settings_->drain_rate > 0)
      busy_until_ += transfer_time(wire_bytes(packet.frame_bytes), settings_->drain_rate);
    if (busy_until_ > context_->now) {
      backlog_.push_back({busy_until_, bytes});
      buffered_ += bytes;
    }
    if (settings_->sends_pauses && buffered_ > settings_->receive_buffer / 2)
      pause_requests_ |= static_cast<std::uint8_t>(1U << priority_of(packet.traffic_class));
    return served_at;
  }

  /// Frees what has been served. The peer is paused above half of the buffer, and resumes at 3/8.
  void drain() {
    while (!backlog_.empty() && backlog_.front().leaves_at <= context_->now) {
      buffered_ -= backlog_.front().bytes;
      backlog_.pop_front();
    }
    if (buffered_ <= settings_->receive_buffer * 3 / 8) pause_requests_ = 0;
  }

  /// The engine serves nobody for this long, once it has served the requests that it has.
  void stall(Time time) {
    if (time > 0) busy_until_ = std::max(busy_until_, context_->now) + time;
  }
  /// The engine looks for a receive buffer that is not there, and serves nobody meanwhile.
  void stall_for_rnr() { busy_until_ += settings_->rnr_stall; }
  /// Tells it of a change in the number of QPs that have received a packet with MigReq 0.
  void count_migreq0_qps(std::int64_t change) { migreq0_qps_ += change; }

  std::uint8_t pause_requests() const { return pause_requests_; }
  /// When `drain` may next end a pause.
  Time next_event() const { return pause_requests_ != 0 ? backlog_.front().leaves_at : never; }

 private:
  struct Buffered {
    Time leaves_at;
    std::int64_t bytes;
  };

  static std::int64_t stored_bytes(const Packet& packet) { return packet.frame_bytes + 4; }

  /// A lone miss engine blocks the pipeline. Several fetch ahead, as soon as a packet arrives.
  Time after_miss(Time turn) {
    if (miss_engines_.size() == 1) return turn + settings_->miss_time;
    Time& free_at = miss_engines_[misses_++ % miss_engines_.size()];
    free_at = std::max(free_at, context_->now) + settings_->miss_time;
    return std::max(turn, free_at);
  }

  Context* context_;
  const PipelineSettings* settings_;
  AddressCache cache_;
  std::vector<Time> miss_engines_;
  std::size_t misses_ = 0;
  std::deque<Buffered> backlog_;
  std::int64_t buffered_ = 0;
  Time busy_until_ = 0;
  std::int64_t migreq0_qps_ = 0;
  std::uint8_t pause_requests_ = 0;
};

}  // namespace independent_nic
