#pragma once

#include "mechanisms/timeouts/probe/silence.hpp"
#include "probing/samples.hpp"

// A timeout may differ from QP to QP by design, so its interval is a range, and not the confidence
// interval of a median.
namespace rocelab {

/// Readings, grouped by the start of their QPs. Those of one group are not independent.
using ReadingsByStart = std::map<Time, std::vector<Reading>>;

/// Returns the timeouts before one retransmission, from those series that got so far.
ReadingsByStart waits_before(std::size_t retransmission, const std::vector<TimeoutSeries>& all);

/// Returns the median of the readings, with an interval that covers their range. `prototype` gives
/// the type of the result. There must be a reading.
Measurement median_and_range(const Value& prototype, const ReadingsByStart& readings,
                             const Rig& sender);

/// Returns the response to silence: the band of the timeouts before each retransmission. If they
/// vary from QP to QP, two more curves have the bands of the shortest and of the longest.
std::vector<ResponseCurve> responses_to_silence(const std::vector<TimeoutSeries>& all,
                                                const Rig& sender);

}  // namespace rocelab
