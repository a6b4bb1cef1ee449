#pragma once

#include "workflows/analysis/flow_direction.hpp"

namespace rocelab::analysis {

/// What a pass over the packets could not settle.
struct Doubts {
  /// Whether any direction of a connection was seen at two capture points.
  bool has_several_taps = false;
  /// Answers that were older than one before them, as the copies of another tap are, and the
  /// answers of a program that is run again.
  std::uint64_t stale_answers = 0;
  /// See Transfer::Totals.
  std::uint64_t out_of_sequence = 0;
  std::uint64_t ambiguous_naks = 0;
  /// CE marks without a CNP, where the capture has holes.
  std::uint64_t unanswered_marks = 0;
  /// Flows that are in the capture more than once. They have no findings.
  std::uint64_t flows_with_unmatched_copies = 0;
};

/// Completes an Analysis at the end of the capture, moving the findings out of `directions`.
/// `resolution` is that of the timestamps.
Doubts summarize(DirectionTable& directions, Duration resolution, Analysis& analysis);

}  // namespace rocelab::analysis
