#pragma once

#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// A flow's cumulative payload over time, excluding retransmissions. Memory is bounded: when the
/// samples fill up, every second one is dropped and the sampling stride doubles.
class ByteProgress {
 public:
  /// Takes a packet with a new highest PSN, which lies `skipped` packets past the previous one.
  void add(const FrameTime& now, std::size_t payload_bytes, std::size_t wire_bytes,
           std::uint64_t skipped);
  /// Takes the first copy of a packet that was skipped.
  void add_skipped(std::size_t payload_bytes, std::size_t wire_bytes);

  std::uint64_t packets() const { return packets_; }
  const FrameTime& first() const { return first_; }
  const FrameTime& last() const { return last_; }
  Rate goodput_in(const Span& span) const;
  /// Adds these packets to the totals of a flow, which may carry payload in both requests and
  /// responses. Sets the flow's pace if at least 80% of the gaps between packets were within 25%
  /// of the previous gap. `missed` packets were delivered too, but are not in the capture.
  void describe(Flow& flow, std::uint64_t missed) const;

 private:
  struct Sample {
    Time time;
    std::uint64_t bytes;
  };

  /// The cumulative payload at `time`, interpolated between the samples.
  double bytes_at(Time time) const;

  std::uint64_t packets_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t wire_bytes_ = 0;
  /// The payload up to the highest PSN, with each skipped packet as large as the one after it.
  std::uint64_t advanced_bytes_ = 0;
  FrameTime first_;
  FrameTime last_;
  Duration previous_gap_{};
  /// The number and total length of the gaps that were within 25% of the previous gap.
  std::uint64_t even_gaps_ = 0;
  Duration even_gaps_total_{};
  /// One sample for every `stride_` packets.
  std::vector<Sample> samples_;
  std::uint64_t stride_ = 1;
};

}  // namespace rocelab::analysis
