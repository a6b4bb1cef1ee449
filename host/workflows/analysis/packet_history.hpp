#pragma once

#include <deque>

#include "wire/capture/dissect.hpp"
#include "workflows/analysis/frame_time.hpp"

namespace rocelab::analysis {

/// The most recent transmission of one PSN, as seen at the capture point.
struct Transmission {
  FrameTime when;
  Psn psn;
  std::uint16_t ip_id = 0;
  /// One bit for each capture point that has seen this transmission; see MirrorDeduplicator.
  std::uint8_t capture_points = 0;
  bool corrupt = false;
  /// Whether the packet arrived out of order, after a higher PSN.
  bool late = false;
  /// Whether the packet has its AckReq bit set, or is a READ or atomic request.
  bool expects_answer = false;
  /// How many times this PSN has been transmitted.
  std::uint16_t round = 1;
  /// The number of payload packets in the whole capture before this one.
  std::uint64_t payloads_before = 0;
};

/// The recent requests, or the recent responses, of one direction, indexed by PSN.
class PacketHistory {
 public:
  bool empty() const { return recent_.empty(); }
  /// Whether `psn` is at or before the highest PSN so far. This is what counts as a retransmission.
  bool is_behind(Psn psn) const { return !empty() && psn.distance_from(highest_psn_) <= 0; }

  const Transmission* find(Psn psn) const;
  Transmission* find(Psn psn);
  /// The packet with the lowest PSN after `psn`, or null.
  const Transmission* after(Psn psn) const;

  /// Stores a transmission, and returns the stored entry with its `round` updated.
  Transmission& note(const Transmission& tx);
  /// Allows the packets before `psn` to be discarded.
  void release_before(Psn psn) { released_before_ = psn; }

 private:
  static constexpr std::size_t max_kept = 16'384;

  std::size_t index_of(Psn psn) const;
  Transmission& note_retransmission(Transmission tx);

  /// Sorted by PSN.
  std::deque<Transmission> recent_;
  Psn highest_psn_;
  std::optional<Psn> released_before_;
  std::size_t added_since_trim_ = 0;
  /// The entry that `note` returns when the history is too full to store it.
  Transmission unstored_;
};

}  // namespace rocelab::analysis
