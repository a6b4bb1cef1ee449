#pragma once

#include <boost/container/deque.hpp>

#include "wire/capture/dissect.hpp"
#include "workflows/analysis/finding.hpp"

namespace rocelab::analysis {

/// The parts of a request that its retransmission must repeat. The opcode is not among them, since
/// a requester that resends one packet of a WRITE may give it a RETH of its own.
struct RequestSummary {
  enum class Operation : std::uint8_t { unknown, write, send, read, atomic };

  Operation operation = Operation::unknown;
  std::uint16_t payload_bytes = 0;
  /// A hash of the remote address. It is zero if the packet has none.
  std::uint32_t address = 0;

  static RequestSummary of(const Packet& request);
  bool conflicts_with(const RequestSummary& other) const;
};

/// The most recent transmission of one PSN, as seen at the capture point.
struct Transmission {
  FrameTime when;
  Psn psn;
  std::uint16_t ip_id = 0;
  /// How many times this PSN has been transmitted.
  std::uint16_t round = 1;
  RequestSummary request;
  bool corrupt = false;
  bool marked = false;
  /// Whether the packet came after a higher PSN, at this tap or another.
  bool late = false;
  /// Whether the packet's time is only estimated, from a tap with another clock.
  bool has_estimated_time = false;
  /// Whether the packet has its AckReq bit set, or is a READ or atomic request.
  bool expects_answer = false;
  /// The hop after which no tap saw this transmission, and the same for an earlier one of the PSN.
  std::optional<HopIndex> vanished_in;
  std::optional<HopIndex> earlier_vanished_in;
  /// The number of payload packets in the whole capture before this one.
  std::uint64_t payloads_before = 0;
};

inline FrameTime time_of(const Transmission* tx) { return tx != nullptr ? tx->when : FrameTime(); }

/// The recent requests, or the recent responses, of one direction, indexed by PSN.
class PacketHistory {
 public:
  bool empty() const { return recent_.empty(); }
  /// Whether `psn` is at or before the highest PSN so far.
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

  /// Sorted by PSN. Unlike the standard deque, Boost's takes no memory while it is empty.
  boost::container::deque<Transmission> recent_;
  Psn highest_psn_;
  std::optional<Psn> released_before_;
  std::size_t added_since_trim_ = 0;
  /// The entry that `note` returns when the history is too full to store it.
  Transmission unstored_;
};

}  // namespace rocelab::analysis
