#pragma once

#include <cstdint>
#include <utility>

#include "wire/packet.hpp"

namespace rocelab {

/// How many packets of a transfer its answers have covered, counting on past the PSN's wrap.
class Acknowledged {
 public:
  Acknowledged() = default;
  Acknowledged(Verb verb, Psn first, std::uint64_t packets)
      : by_responses_(needs_response(verb)), first_(first), packets_(packets) {}

  std::uint64_t count() const { return count_; }
  bool all() const { return count_ == packets_; }

  /// The place in the transfer of a PSN that is in flight or was lately. Negative before its start.
  std::int64_t index_of(Psn psn) const {
    return static_cast<std::int64_t>(count_) + psn.distance_from(first_ + count_);
  }
  /// Whether the PSN is of the transfer, and not yet covered.
  bool awaits(Psn psn) const {
    const std::int64_t index = index_of(psn);
    return std::cmp_greater_equal(index, count_) && std::cmp_less(index, packets_);
  }
  bool is_next(Psn psn) const { return !all() && psn == first_ + count_; }

  /// An ACK covers its PSN, and any NAK what lies before its PSN; but of a READ or an atomic, only
  /// the response that is next covers anything. Returns whether that is more.
  bool take(const Packet& answer) {
    const bool response = answer.kind() == PacketKind::response;
    if (response != by_responses_ || !awaits(answer.psn) || (response && !is_next(answer.psn)))
      return false;
    const auto covered = static_cast<std::uint64_t>(index_of(answer.psn));
    const std::uint64_t before =
        std::exchange(count_, covered + (response || answer.is_ack() ? 1 : 0));
    return count_ > before;
  }

 private:
  bool by_responses_ = false;
  Psn first_;
  std::uint64_t packets_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace rocelab
