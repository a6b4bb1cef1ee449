#pragma once

#include "analysis/clues.hpp"

namespace rocelab::analysis {

/// The congestion signals of the payload that goes one way on a connection, and its rate beside
/// them.
class Feedback {
 public:
  /// Resends too. `cnps` are those that have come back so far.
  void add(const Moment& now, std::size_t wire_bytes, bool marked, std::uint64_t cnps,
           Duration resolution);

  const Signals& marks() const { return marks_; }

  /// For a receiver whose answers are in the capture, and hold no CNP.
  std::optional<Finding> unanswered_marks(Time last_answer) const;
  std::optional<Finding> unheeded_cnps(const Signals& cnps) const;

 private:
  Signals marks_;
  Moment last_;

  /// The rate is taken over runs of packets, each long enough for the stamps' resolution.
  Time run_start_;
  std::uint64_t run_packets_ = 0;
  std::uint64_t run_bytes_ = 0;
  std::optional<Rate> before_cnps_;
  Rate slowest_after_{~0ULL};
  /// How many CNPs the sender had surely had when its latest run began, and how many had passed by
  /// a time that is not yet long enough ago for that.
  std::uint64_t cnps_heard_ = 0;
  std::uint64_t cnps_passed_ = 0;
  Time cnps_passed_at_;
};

}  // namespace rocelab::analysis
