#include "workflows/analysis/packet_history.hpp"

#include <algorithm>
#include <utility>

namespace rocelab::analysis {

RequestSummary RequestSummary::of(const Packet& request) {
  const Verb verb = info(request.opcode).verb;
  const bool has_address = info(request.opcode).reth || info(request.opcode).atomic;
  // At most one of the two headers is present, and the other is zero.
  const std::uint64_t address = request.reth.address | request.atomic.address;
  return {is_write(verb)    ? Operation::write
          : is_send(verb)   ? Operation::send
          : is_atomic(verb) ? Operation::atomic
                            : Operation::read,
          request.payload_bytes,
          has_address ? static_cast<std::uint32_t>(address ^ address >> 31) | 1U << 31 : 0};
}

bool RequestSummary::conflicts_with(const RequestSummary& other) const {
  if (operation == Operation::unknown || other.operation == Operation::unknown) return false;
  return operation != other.operation || payload_bytes != other.payload_bytes ||
         (address != 0 && other.address != 0 && address != other.address);
}

/// The index of the first entry at or after `psn`. Without gaps it is found by subtraction, and
/// otherwise by binary search.
std::size_t PacketHistory::index_of(Psn psn) const {
  if (!is_behind(psn)) return recent_.size();
  const auto psns_behind = static_cast<std::size_t>(-psn.distance_from(highest_psn_));
  if (psns_behind < recent_.size() && recent_[recent_.size() - 1 - psns_behind].psn == psn)
    return recent_.size() - 1 - psns_behind;
  const auto index = std::ranges::partition_point(recent_, [&](const Transmission& tx) {
    return tx.psn.distance_from(highest_psn_) < psn.distance_from(highest_psn_);
  });
  return static_cast<std::size_t>(index - recent_.begin());
}

const Transmission* PacketHistory::find(Psn psn) const {
  const std::size_t index = index_of(psn);
  return index < recent_.size() && recent_[index].psn == psn ? &recent_[index] : nullptr;
}

Transmission* PacketHistory::find(Psn psn) {
  return std::as_const(*this).find(psn) != nullptr ? &recent_[index_of(psn)] : nullptr;
}

const Transmission* PacketHistory::after(Psn psn) const {
  const std::size_t index = index_of(psn + 1);
  return index < recent_.size() ? &recent_[index] : nullptr;
}

Transmission& PacketHistory::note(const Transmission& tx) {
  if (is_behind(tx.psn)) return note_retransmission(tx);
  // Trim once per batch. Keep one batch of released packets, since a mirror's duplicates of them
  // may still arrive.
  constexpr std::size_t batch = 64;
  if (++added_since_trim_ == batch) {
    added_since_trim_ = 0;
    const std::size_t size = recent_.size();
    // If nothing has been released, as when the ACKs are not in the capture, keep fewer.
    const std::size_t capacity = released_before_ ? max_kept : 2048;
    const std::size_t released = released_before_ ? index_of(*released_before_) : 0;
    // Drop the released packets but for one batch, or more if needed to get down to `capacity`.
    const std::size_t excess =
        std::max(released - std::min(released, batch), size - std::min(size, capacity));
    recent_.erase(recent_.begin(), recent_.begin() + static_cast<std::ptrdiff_t>(excess));
  }
  highest_psn_ = tx.psn;
  return recent_.emplace_back(tx);
}

Transmission& PacketHistory::note_retransmission(Transmission tx) {
  const std::size_t index = index_of(tx.psn);
  Transmission& slot = recent_[index];
  // Insert a PSN that the history lacks only up to a limit. Otherwise a requester that keeps going
  // further back would exhaust memory.
  if (slot.psn != tx.psn && recent_.size() > 2 * max_kept) return unstored_ = tx;
  if (slot.psn != tx.psn)
    return *recent_.insert(recent_.begin() + static_cast<std::ptrdiff_t>(index), tx);
  tx.round = static_cast<std::uint16_t>(std::min(slot.round + 1, 0xffff));
  tx.earlier_vanished_in = slot.earlier_vanished_in ? slot.earlier_vanished_in : slot.vanished_in;
  return slot = tx;
}

}  // namespace rocelab::analysis
