#pragma once

#include "analysis/analysis.hpp"

namespace rocelab::analysis {

/// How a flow's payload came over time, in a bounded space. Resends are left out.
class Progress {
 public:
  void add(const Moment& now, std::size_t payload_bytes, std::size_t wire_bytes);

  std::uint64_t packets() const { return packets_; }
  const Moment& first() const { return first_; }
  const Moment& last() const { return last_; }
  Rate goodput_in(const Span& span) const;
  /// Adds its share to a flow, which may have both requests and responses.
  void describe(Flow& flow) const;

 private:
  struct Point {
    Time time;
    std::uint64_t bytes;
  };

  double bytes_at(Time time) const;

  std::uint64_t packets_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t wire_bytes_ = 0;
  Moment first_;
  Moment last_;
  Duration gap_{};
  /// Those that were about as long as the one before.
  std::uint64_t like_gaps_ = 0;
  Duration like_time_{};
  /// One for every `stride_` packets.
  std::vector<Point> points_;
  std::uint64_t stride_ = 1;
};

}  // namespace rocelab::analysis
