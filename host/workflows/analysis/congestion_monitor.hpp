#pragma once

#include "workflows/analysis/trait_evidence.hpp"

namespace rocelab::analysis {

/// Checks congestion control in one direction of a connection: CE marks should cause CNPs, and CNPs
/// should slow the sender down.
class CongestionMonitor {
 public:
  /// Takes each payload packet, including retransmissions. `cnps` is the number of CNPs that have
  /// come back so far, and `resolution` is that of the timestamps.
  void add(const FrameTime& now, std::size_t wire_bytes, bool marked, std::uint64_t cnps,
           Duration resolution);

  /// Takes a mark that only a packet's second copy has.
  void note_mark(const FrameTime& now) { marks_.add(now); }

  const CongestionSignals& marks() const { return marks_; }

  /// Call this only if the capture has the receiver's packets, and none is a CNP. `last_answer` is
  /// the time of the last of them.
  std::optional<Finding> unanswered_marks(Time last_answer) const;
  /// Reports a sender that kept its rate in spite of CNPs.
  std::optional<Finding> ignored_cnps(const CongestionSignals& cnps) const;

 private:
  CongestionSignals marks_;
  FrameTime last_packet_;

  /// The rate is measured over runs of packets, each long enough for the timestamps' resolution.
  Time run_start_;
  std::uint64_t run_packets_ = 0;
  std::uint64_t run_bytes_ = 0;
  /// The rate of the last run before any CNP, or else of the first run.
  std::optional<Rate> rate_before_;
  /// The lowest rate since that run.
  Rate min_rate_after_{~0ULL};
  /// The CNPs that had certainly reached the sender when the latest run began.
  std::uint64_t cnps_received_ = 0;
  /// The CNP count at an earlier time. It becomes `cnps_received_` once the sender has had time to
  /// react.
  std::uint64_t cnps_in_transit_ = 0;
  Time in_transit_since_;
};

}  // namespace rocelab::analysis
