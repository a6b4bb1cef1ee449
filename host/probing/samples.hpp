#pragma once

#include "probing/trace.hpp"

namespace rocelab {

/// One observation of a duration. Given the tester's timing errors, the true value lies between
/// `low` and `high`.
struct Sample {
  Duration low{};
  Duration high{};
  std::vector<Evidence> evidence;
  /// How much of the margin at each end is for errors that are random, with a median of zero.
  Duration random_error{};

  Duration middle() const { return low + (high - low) / 2; }
};

/// Returns the DUT's delay from the stimulus's last bit to the answer's first bit, at the DUT's own
/// port. Both cable delays are subtracted. The bounds allow for the timestamp resolution, and for
/// the rig's worst lag (timestamp error) since `Rig::forget_lag`.
Sample delay_between(const TracedPacket& stimulus, const TracedPacket& answer, Rig& rig);

/// Returns the median, with a distribution-free 99.9% confidence interval if there are at least 11
/// samples. That interval covers the random errors by itself, so it does not need their margins,
/// and the result also has the samples' spread. It is rounded outwards to whole nanoseconds.
Measurement median_of(std::vector<Sample> samples);

/// Returns the median of as many samples as it takes. It collects 16 from `take_more`, and doubles
/// that number until their scatter adds less than half of `tolerance` to the interval, or there are
/// 1,024.
Measurement sample_until_tight(const std::function<std::vector<Sample>()>& take_more,
                               Tolerance tolerance);

/// Like a Sample, but of any quantity, in the units of `magnitude`: ps, bit/s, bytes or a share.
struct Reading {
  double low = 0;
  double high = 0;
  std::vector<Evidence> evidence;
  double random_error = 0;

  double middle() const { return (low + high) / 2; }
};

Reading reading_of(Sample sample);

/// Like `median_of` and `sample_until_tight` above, for any quantity. `prototype` gives the type of
/// the result: pass `Rate()` for a rate.
Measurement median_of(const Value& prototype, std::vector<Reading> readings);
Measurement read_until_tight(const Value& prototype,
                             const std::function<std::vector<Reading>()>& take_more,
                             Tolerance tolerance);

/// Like `sample_until_tight`, for a stimulus that the DUT may ignore. If the first three trials get
/// no response, the value is `never`. If only some trials get one, it throws Unmeasurable, with
/// `if_inconsistent` as the reason.
Measurement sample_answers(const std::function<std::optional<Sample>()>& trial, Tolerance tolerance,
                           const std::string& if_inconsistent);

}  // namespace rocelab
