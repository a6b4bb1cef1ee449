#pragma once

#include <cstdint>
#include <utility>

#include "wire/packet.hpp"

namespace rocelab {

/// Tracks how many packets of a transfer have been acknowledged. The count has 64 bits, so it keeps
/// going when the 24-bit PSN wraps.
class AckTracker {
 public:
  AckTracker() = default;
  AckTracker(Verb verb, Psn first, std::uint64_t packets)
      : by_responses_(needs_response(verb)), first_psn_(first), total_packets_(packets) {}

  std::uint64_t count() const { return acked_; }
  /// Whether every packet has been acknowledged.
  bool all() const { return acked_ == total_packets_; }

  /// Returns a packet's index within the transfer, which is negative before the first packet. The
  /// PSN must be near the oldest unacknowledged one, since PSNs wrap.
  std::int64_t index_of(Psn psn) const {
    return static_cast<std::int64_t>(acked_) + psn.distance_from(first_psn_ + acked_);
  }
  /// Whether the PSN belongs to the transfer and is still unacknowledged.
  bool awaits(Psn psn) const {
    const std::int64_t index = index_of(psn);
    return std::cmp_greater_equal(index, acked_) && std::cmp_less(index, total_packets_);
  }
  /// Whether the PSN is that of the oldest unacknowledged packet.
  bool is_next(Psn psn) const { return !all() && psn == first_psn_ + acked_; }

  /// Processes an ACK, NAK or response, and returns whether the count advanced. An ACK acknowledges
  /// everything up to and including its PSN, and a NAK everything before its PSN. For READs and
  /// atomics, only the next response in order advances the count.
  bool take(const Packet& answer) {
    const bool response = answer.kind() == PacketKind::response;
    if (response != by_responses_ || !awaits(answer.psn) || (response && !is_next(answer.psn)))
      return false;
    const auto answer_index = static_cast<std::uint64_t>(index_of(answer.psn));
    const std::uint64_t before =
        std::exchange(acked_, answer_index + (response || answer.is_ack() ? 1 : 0));
    return acked_ > before;
  }

 private:
  /// READs and atomics are acknowledged by their responses, and not by ACKs.
  bool by_responses_ = false;
  Psn first_psn_;
  std::uint64_t total_packets_ = 0;
  std::uint64_t acked_ = 0;
};

}  // namespace rocelab
