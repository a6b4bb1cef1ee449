#pragma once

#include <map>
#include <vector>

#include "workflows/scenario/result.hpp"

// Summaries whose size does not depend on a run's length.
namespace rocelab {

/// A latency histogram with logarithmic buckets, accurate to 0.4%.
class LatencySummary {
 public:
  void add(Duration duration);
  void add(const LatencySummary& other);
  std::optional<Latencies> percentiles() const;

 private:
  /// Keyed by the midpoint of each bucket.
  std::map<Duration, std::uint64_t> counts_;
  Duration min_ = Duration::max();
  Duration max_{};
};

/// Bytes per time step. Whenever the steps would become too many, neighbours are merged and the
/// step doubles.
class Timeline {
 public:
  static constexpr std::size_t max_steps = 128;

  /// The step that a timeline of length `span` ends up with.
  static Duration step_for(Duration span);

  void add(Duration time, std::uint64_t bytes);
  /// The rate in each step of `step_for(span)`. The last step ends at `span`, and includes any
  /// later bytes.
  std::vector<Rate> rates(Duration span) const;

 private:
  Duration step_ = 1us;
  /// The bytes in each step, from time zero.
  std::vector<std::uint64_t> bytes_;
};

}  // namespace rocelab
