#pragma once

#include <cstdint>

#include "wire/packet.hpp"

namespace rocelab {

/// How many packets of a transfer its ACKs and NAKs have covered, counting on past the PSN's wrap.
class Acknowledged {
 public:
  Acknowledged(Psn first, std::uint64_t packets) : first_(first), packets_(packets) {}

  std::uint64_t count() const { return count_; }
  bool all() const { return count_ == packets_; }

  /// The place in the transfer of a PSN that is in flight or was lately. Negative before its start.
  std::int64_t index_of(Psn psn) const {
    return static_cast<std::int64_t>(count_) + psn.distance_from(first_ + count_);
  }

  /// An ACK covers its PSN, and any NAK what lies before its PSN. Returns whether that is more.
  bool take(const Packet& acknowledgement) {
    const std::int64_t covered = index_of(acknowledgement.psn) + (acknowledgement.is_ack() ? 1 : 0);
    if (covered <= static_cast<std::int64_t>(count_) ||
        covered > static_cast<std::int64_t>(packets_)) {
      return false;
    }
    count_ = static_cast<std::uint64_t>(covered);
    return true;
  }

 private:
  Psn first_;
  std::uint64_t packets_;
  std::uint64_t count_ = 0;
};

}  // namespace rocelab
