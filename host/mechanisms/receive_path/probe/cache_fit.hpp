#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// The arithmetic that turns the ACK latencies of single WRITEs into the size of an address cache.
namespace rocelab {

/// The ACK latencies, in ns and in order of time, of WRITEs to random pages among the first `pages`
/// of a region.
struct SpanLatencies {
  std::uint64_t pages = 0;
  std::vector<double> latencies;

  double quantile(double share) const;
  double share_above(double latency) const;
};

/// How many pages a cache covers.
struct CacheCoverage {
  double low = 0;
  double value = 0;
  double high = 0;
  /// Whether the span had significantly more misses than none. If not, `high` is no upper bound.
  bool is_exceeded = false;
};

/// Estimates how much of `span` the cache covers. `hits` is a span of one page, and `region` is
/// wider than `span`. Returns nothing if `region` is not significantly slower than `hits`.
///
/// A full cache that covers C of a span's S pages misses a random one with probability 1 - C/S,
/// whatever its replacement policy, associativity and page size. So a span's mean latency exceeds
/// that of hits by the cost of a miss times 1 - C/S, and two spans give both that cost and C.
std::optional<CacheCoverage> fit_cache(const SpanLatencies& hits, const SpanLatencies& span,
                                       const SpanLatencies& region);

}  // namespace rocelab
