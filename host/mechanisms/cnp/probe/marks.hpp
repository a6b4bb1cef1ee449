#pragma once

#include "probing/receiver_link.hpp"

// A mark is an ECN-marked small WRITE, which is little work for a slow receiver. It requests no
// ACK that a CNP could queue behind.
namespace rocelab {

/// Some marks, and the CNPs that the receiver sent in response.
struct MarkTrial {
  std::vector<TracedPacket> marks;
  std::vector<TracedPacket> cnps;
  /// The tester's worst timestamp error during the trial.
  Lag lag;

  /// The times from each CNP to the next.
  std::vector<Duration> cnp_gaps() const;
  /// The first two marks and the first two CNPs.
  std::vector<Evidence> evidence() const;
};

/// Sends `marks` marks on each of `qps`, `gap` apart.
MarkTrial send_marks(ReceiverLink& link, const std::vector<std::size_t>& qps, std::uint32_t marks,
                     Duration gap);

/// Sends pairs of marks on the first QP. A pair's marks are `gap` apart, and at least `rest` passes
/// before the next pair.
MarkTrial send_mark_pairs(ReceiverLink& link, std::uint32_t pairs, Duration gap, Duration rest);

}  // namespace rocelab
