#pragma once

#include <unordered_map>

#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Counts a capture's frames as they are in its files, with every copy of each.
class FrameTally {
 public:
  /// `result` must outlive the tally.
  explicit FrameTally(Analysis& result) : result_(result) {}

  void add(std::chrono::nanoseconds stamp, const Dissection& frame);
  /// Inferred from the timestamps, since a file may declare a finer resolution than it has.
  const Duration& resolution() const { return resolution_; }

 private:
  void count_roce(const Dissection& frame);
  void count_other(const Dissection& frame);
  void count_erspan_drops(const Dissection::ErspanSequence& mirror);

  Analysis& result_;
  Duration resolution_ = 1us;
  /// The newest sequence number of each ERSPAN session.
  std::unordered_map<std::uint64_t, std::uint32_t> erspan_sequences_;
};

}  // namespace rocelab::analysis
