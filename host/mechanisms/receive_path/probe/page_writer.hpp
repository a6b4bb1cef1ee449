#pragma once

#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/cache_fit.hpp"

namespace rocelab {

/// Sends small WRITEs to the pages of a receiver's region, which are numbered from 0.
class PageWriter {
 public:
  /// The smallest page that a NIC translates. A larger page is simply written to several times.
  static constexpr std::uint64_t page_bytes = 4096;

  explicit PageWriter(ReceiverLink& link) : link_(link) {}

  /// Writes once to each page from `first` to just before `end`, in bursts. It slows down if the
  /// receiver loses packets.
  void sweep(std::uint64_t first, std::uint64_t end);
  /// Whether sweeps lost packets at a pace that the receiver sustains for WRITEs to one page.
  bool lost_only_in_sweeps();

  /// Returns the latency of one WRITE, in ns.
  double time_write(std::uint64_t page);
  /// Times `count` WRITEs to random ones of the first `pages`. They go one at a time, so that it
  /// does not matter how many misses the receiver can overlap.
  SpanLatencies time_random_writes(std::uint64_t pages, std::size_t count);
  /// Returns the latency of a burst to random ones of the first `pages`, unless a packet was lost.
  std::optional<Sample> time_random_burst(std::uint64_t pages);

  /// The last WRITE that `time_write` timed, and its ACK.
  const std::vector<Evidence>& evidence() const { return evidence_; }

 private:
  static constexpr Duration shortest_rest = 1us;

  std::optional<Sample> send_burst(std::uint64_t count, Duration rest,
                                   const std::function<std::uint64_t()>& next_page);

  ReceiverLink& link_;
  std::uint64_t burst_packets_ = WriteBurst::max_packets;
  /// The idle time before each burst of a sweep.
  Duration rest_ = shortest_rest;
  std::uint64_t pages_swept_ = 0;
  std::vector<Evidence> evidence_;
  Random random_{2};
};

}  // namespace rocelab
