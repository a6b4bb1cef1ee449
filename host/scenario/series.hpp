#pragma once

#include <map>
#include <vector>

#include "scenario/result.hpp"

// Summaries whose size does not depend on a run's length.
namespace rocelab {

/// Durations, each kept to within 0.4%.
class LatencySummary {
 public:
  void add(Duration duration);
  void add(const LatencySummary& other);
  std::optional<Latencies> percentiles() const;

 private:
  Duration quantile(std::uint64_t thousandths) const;

  /// By the middle of each bucket.
  std::map<Duration, std::uint64_t> counts_;
  std::uint64_t total_ = 0;
  Duration least_ = Duration::max();
  Duration most_{};
};

/// Bytes over time, in steps that double whenever there would be too many.
class Timeline {
 public:
  static constexpr std::size_t most_steps = 128;

  /// The step of a timeline that reaches to `span`.
  static Duration step_for(Duration span);

  void add(Duration time, std::uint64_t bytes);
  /// One for each step of `step_for(span)`. The last step ends at `span`, and holds all that is
  /// later.
  std::vector<Rate> rates(Duration span) const;

 private:
  Duration step_ = 1us;
  std::vector<std::uint64_t> bytes_;
};

}  // namespace rocelab
