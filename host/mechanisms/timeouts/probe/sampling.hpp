#pragma once

#include "mechanisms/timeouts/probe/silence.hpp"

// Decides how long to watch a sender's QPs, and how many of them.
namespace rocelab {

/// The series of some QPs that were treated alike.
struct SeriesSample {
  /// The plan with which further QPs can be watched in the same way.
  SilencePlan plan;
  std::vector<TimeoutSeries> series;
  /// How the sender's series end. `waiting` means that it falls silent and does not give up.
  Ending ending = Ending::cut_off;
  /// Whether it retransmits without limit. Each series is then cut off at 16 retransmissions.
  bool is_endless = false;

  /// Returns the series that has the most retransmissions.
  const TimeoutSeries& longest() const;
};

/// How hard `follow_to_end` looks for the end of a series.
enum class Patience : std::uint8_t {
  /// Enough to count the retransmissions.
  for_count,
  /// Enough to cover the whole range of give_up_time.
  for_failure,
};

/// Watches a first few QPs at the standard timeout code until they fail, or clearly never will.
SeriesSample follow_to_end(Rig& sender, Patience patience);

/// Watches a first few QPs at this timeout code. Further QPs show only their first timeouts.
SeriesSample begin_first_timeouts(Rig& sender, unsigned timeout_code);

/// Adds enough series to `sample` to show whether they vary from QP to QP.
void add_series(Rig& sender, SeriesSample& sample);

/// Adds enough series to `sample` to show the whole range over which they vary.
void cover_variation(Rig& sender, SeriesSample& sample);

/// Returns how many series `add_series` adds.
std::size_t series_per_batch(const Rig& sender);

}  // namespace rocelab
